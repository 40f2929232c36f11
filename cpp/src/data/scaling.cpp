#include "data/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/typed.hpp"

namespace centroda::detail {
namespace {

// (Σ var)² / Σ var² counts the features that hold the variance.
bool few_features_hold(const std::vector<double>& variance) {
  constexpr double kFew = 30;
  const double largest = *std::max_element(variance.begin(), variance.end());
  if (largest == 0) return false;
  double sum = 0, squares = 0;
  for (const double value : variance) {
    sum += value / largest;
    squares += (value / largest) * (value / largest);
  }
  return sum * sum < kFew * squares;
}

}  // namespace

Scaling choose_scaling(const Moments& moments, Standardize standardize, Scalar scalar) {
  constexpr double kFarInDeviations = 32;
  const double epsilon = scalar == Scalar::float32 ? std::numeric_limits<float>::epsilon()
                                                   : 4 * std::numeric_limits<double>::epsilon();
  std::vector<double> variance = moments.variance;
  for (std::size_t j = 0; j < variance.size(); ++j) {
    if (std::sqrt(variance[j]) <= epsilon * std::abs(moments.mean[j])) variance[j] = 0;
  }
  const bool divide = standardize == Standardize::always ||
                      (standardize == Standardize::automatic && few_features_hold(variance));

  Scaling scaling{moments.mean, std::vector<double>(variance.size())};
  double offset = 0;  // the squared length of the mean, in standardised units
  for (std::size_t j = 0; j < variance.size(); ++j) {
    if (variance[j] == 0) continue;
    const double scale = scaling.scale[j] = divide ? 1 / std::sqrt(variance[j]) : 1;
    scaling.total_variance += divide ? 1 : variance[j];
    offset += std::pow(moments.mean[j] * scale, 2);
  }
  scaling.far_from_origin = offset > kFarInDeviations * kFarInDeviations * scaling.total_variance;
  return scaling;
}

}  // namespace centroda::detail

centroda::FeatureScales centroda::feature_scales(const MatrixView& x, const double* weights,
                                                 Standardize standardize,
                                                 const Execution& execution) {
  check(x);
  detail::Workers workers(execution, static_cast<double>(detail::stored_values(x)));
  detail::Scaling scaling = detail::choose_scaling(
      detail::measure_moments(x, {weights}, workers).front(), standardize, x.scalar);
  std::replace(scaling.scale.begin(), scaling.scale.end(), 0.0, 1.0);
  return {std::move(scaling.mean), std::move(scaling.scale), scaling.total_variance};
}
