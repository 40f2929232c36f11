#include "prepare/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "prepare/units.hpp"
#include "thresholds.hpp"

namespace centroda::detail {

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
    result.variance[bulk.feature] = std::min(variance[bulk.feature], bulk.unit * bulk.unit);
  }
  return result;
}

Scaling scaling_by(const Spreads& spreads, const Rescaling& features) {
  Scaling scaling{
      spreads.mean, {features.scale.begin(), features.scale.end()}, features.variance.sum()};
  scaling.variance = spreads.variance;
  if (scaling.total_variance == 0) return scaling;
  const auto& scale = features.scale;
  scaling.far_from_origin = (as_array(spreads.mean) * scale).square().sum() >
                            std::pow(threshold::kFarMean, 2) * scaling.total_variance;
  if (!spreads.stretched.empty()) {
    scaling.stretch = (as_array(spreads.variance) * scale * scale).sum() / scaling.total_variance;
  }
  return scaling;
}

Scaling choose_scaling(const Spreads& spreads, Standardize standardize) {
  if (standardize == Standardize::automatic)
    return scaling_by(spreads, UnitChoice(spreads, 1).without_labels());
  const auto variance = as_array(spreads.variance);
  Eigen::ArrayXd scale = (variance > 0).cast<double>();
  if (standardize == Standardize::always) scale = (variance > 0).select(1 / variance.sqrt(), 0);
  return scaling_by(spreads, {scale, {}, variance * scale * scale});
}

Scaling scaling_of_bulk(const Spreads& spreads) {
  const Spreads bulk = spreads.of_bulk();
  const auto variance = as_array(bulk.variance);
  return scaling_by(spreads, {(variance > 0).cast<double>(), {}, variance});
}

// A constant feature now takes part. Where sizes may change, it gets that of the average feature.
Scaling about_origin(Scaling scaling, Standardize standardize) {
  const auto n_varying = static_cast<double>((as_array(scaling.scale) > 0).count());
  const double usual = n_varying > 0 ? std::sqrt(scaling.total_variance / n_varying) : 1;
  for (std::size_t j = 0; j < scaling.mean.size(); ++j) {
    const double mean = std::exchange(scaling.mean[j], 0);
    if (scaling.scale[j] == 0 && std::isnormal(mean * mean))
      scaling.scale[j] = standardize == Standardize::never ? 1 : usual / std::abs(mean);
    scaling.variance[j] += mean * mean;
  }
  const double total = scaling.variances().sum();
  if (scaling.total_variance == 0) scaling.total_variance = total;
  if (total > 0) scaling.stretch = total / scaling.total_variance;
  scaling.far_from_origin = false;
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

Scaling of_features(const Scaling& scaling, Indices features) {
  Scaling part{std::vector<double>(features.size), std::vector<double>(features.size),
               scaling.total_variance, scaling.far_from_origin};
  for (Index place = 0; place < features.size; ++place) {
    part.mean[place] = scaling.mean[features[place]];
    part.scale[place] = scaling.scale[features[place]];
  }
  return part;
}

std::vector<double> reported_scales(const Scaling& scaling) {
  std::vector<double> scales = scaling.scale;
  std::replace(scales.begin(), scales.end(), 0.0, 1.0);
  return scales;
}

}  // namespace centroda::detail
