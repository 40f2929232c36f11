#include "prepare/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// The unit of most features, and the ratio to it within which a unit is only their variety.
struct CommonUnit {
  double unit = 1, tolerance = 1;
  bool exists = false;
};

// The logarithms of the units have a median and a robust standard deviation. Variety within those
// is information, and is kept. Units that vary by much more were chosen by people.
CommonUnit find_common_unit(const std::vector<double>& units) {
  std::vector<double> values;
  std::copy_if(units.begin(), units.end(), std::back_inserter(values),
               [](double unit) { return unit > 0; });
  if (values.empty()) return {};
  const double unit = median_of(values);
  for (double& value : values) value = std::max(value / unit, unit / value);
  const double variety = std::pow(median_of(values), 1.4826);
  return {unit, std::max(threshold::kLeastUnitRatio, std::pow(variety, threshold::kUnitDeviations)),
          variety < threshold::kMostUnitVariety};
}

// (Σ var)² / Σ var² counts the features that hold the variance.
bool few_features_hold(const std::vector<double>& variance, const std::vector<double>& scale) {
  double total = 0, squares = 0;
  for (std::size_t j = 0; j < scale.size(); ++j) total += variance[j] * scale[j] * scale[j];
  for (std::size_t j = 0; j < scale.size(); ++j) {
    squares += std::pow(variance[j] * scale[j] * scale[j] / total, 2);
  }
  return threshold::kFewFeatures * squares > 1;
}

// A stretched feature's unit may be anything from its standard deviation up. It gets the one that
// changes it least, so that a few far values neither hide it nor inflate it.
std::vector<double> automatic_scale(const Spreads& spreads) {
  std::vector<double> least = spreads.units, scale(least.size(), 1);
  for (const Bulk& bulk : spreads.stretched) {
    least[bulk.feature] = std::min(least[bulk.feature], std::sqrt(spreads.variance[bulk.feature]));
  }
  const CommonUnit common = find_common_unit(least);
  for (std::size_t j = 0; j < scale.size(); ++j) {
    if (least[j] == 0) continue;
    const double ratio = common.unit / std::clamp(common.unit, least[j], spreads.units[j]);
    if (ratio > common.tolerance || ratio * common.tolerance < 1) scale[j] = ratio;
  }
  if (common.exists && !few_features_hold(spreads.variance, scale)) return scale;
  for (std::size_t j = 0; j < scale.size(); ++j) scale[j] = 1 / least[j];
  return scale;
}

}  // namespace

Spreads::Spreads(Moments moments, Scalar scalar)
    : mean(std::move(moments.mean)), variance(std::move(moments.variance)), units(mean.size()) {
  const double epsilon = scalar == Scalar::float32 ? std::numeric_limits<float>::epsilon()
                                                   : 4 * std::numeric_limits<double>::epsilon();
  // A coefficient for so small a feature would overflow. If all are that small, the fit says so.
  const double tiny = scalar == Scalar::float64 ? 1e-280 : 1e-60;
  const bool any_usable = *std::max_element(variance.begin(), variance.end()) > tiny;
  for (std::size_t j = 0; j < variance.size(); ++j) {
    units[j] = std::sqrt(variance[j]);
    if (units[j] <= epsilon * std::abs(mean[j]) || (any_usable && variance[j] <= tiny)) {
      variance[j] = units[j] = 0;
    }
  }
}

Spreads::Spreads(const Moments& moments, const std::vector<double>& deviations,
                 const RowSample& sample, Scalar scalar)
    : Spreads(moments, scalar) {
  constexpr double kRootOfTwoOverPi = 0.7978845608028654;
  for (std::size_t j = 0; j < variance.size(); ++j) {
    if (deviations[j] > 0)
      units[j] = kRootOfTwoOverPi * variance[j] / (deviations[j] / moments.weight);
  }
  stretched = find_stretched(sample, units);
}

Spreads Spreads::of_bulk() const {
  Spreads result = *this;
  for (const Bulk& bulk : stretched) {
    result.mean[bulk.feature] = bulk.centre;
    result.variance[bulk.feature] = std::min(variance[bulk.feature], bulk.reach * bulk.reach);
  }
  return result;
}

Scaling choose_scaling(const Spreads& spreads, Standardize standardize) {
  const std::vector<double>& variance = spreads.variance;
  Scaling scaling{spreads.mean, standardize == Standardize::automatic
                                    ? automatic_scale(spreads)
                                    : std::vector<double>(variance.size(), 1)};
  double offset = 0;  // the squared length of the mean, in standardised units
  for (std::size_t j = 0; j < variance.size(); ++j) {
    double& scale = scaling.scale[j];
    if (standardize == Standardize::always) scale = 1 / std::sqrt(variance[j]);
    if (variance[j] == 0) scale = 0;
    scaling.total_variance += variance[j] * scale * scale;
    offset += std::pow(spreads.mean[j] * scale, 2);
  }
  if (standardize == Standardize::never) scaling.variance = variance;
  scaling.far_from_origin = offset > std::pow(threshold::kFarMean, 2) * scaling.total_variance;
  return scaling;
}

Scaling normalised(Scaling scaling) {
  const auto changes = [](double scale) { return scale != 0 && scale != 1; };
  if (std::any_of(scaling.scale.begin(), scaling.scale.end(), changes)) {
    scaling.reported = reported_scales(scaling);
  }
  if (scaling.total_variance > 0) {
    const double length = std::sqrt(scaling.total_variance);
    for (double& scale : scaling.scale) scale /= length;
  }
  return scaling;
}

std::vector<double> reported_scales(const Scaling& scaling) {
  std::vector<double> scales = scaling.scale;
  std::replace(scales.begin(), scales.end(), 0.0, 1.0);
  return scales;
}

}  // namespace centroda::detail
