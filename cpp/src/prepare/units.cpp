#include "prepare/units.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "thresholds.hpp"

namespace centroda::detail {
namespace {

using Eigen::ArrayXd;

// The unit of most features, and the ratio to it within which a unit is only their variety.
struct CommonUnit {
  double unit = 1, tolerance = 1;
};

// From the median and the robust standard deviation of the units' logarithms.
CommonUnit find_common_unit(const ArrayXd& units) {
  std::vector<double> values;
  values.reserve(units.size());
  std::copy_if(units.begin(), units.end(), std::back_inserter(values),
               [](double unit) { return unit > 0; });
  if (values.empty()) return {};
  const double unit = median_of(values);
  for (double& value : values) value = std::max(value / unit, unit / value);
  const double variety = std::pow(median_of(values), 1.4826);
  return {unit, std::max(threshold::kUnitRatio, std::pow(variety, threshold::kUnitDeviations))};
}

// A stretched feature counts for no more variance than the unit that it is taken to have.
Rescaling unscaled(const Spreads& spreads, ArrayXd units, bool by_bulk) {
  Rescaling result{(units > 0).cast<double>(), std::move(units), as_array(spreads.variance)};
  for (std::size_t k = 0; by_bulk && k < spreads.stretched.size(); ++k) {
    const Index j = spreads.stretched[k].feature;
    result.variance[j] = std::min(result.variance[j], result.unit[j] * result.unit[j]);
  }
  return result;
}

template <class Test>
void bring_to(double unit, Rescaling& features, Test test) {
  for (Index j = 0; j < features.unit.size(); ++j) {
    if (features.unit[j] > 0 && test(j)) features.bring(j, unit);
  }
}

auto variance_by_unit(const Rescaling& features) {
  return (features.unit > 0).select(features.variance / features.unit.square(), 0);
}

// (Σ var)² / Σ var² counts the features that hold the variance.
bool few_features_hold(const ArrayXd& variance) {
  return threshold::kFewFeatures * (variance * (1 / variance.sum())).square().sum() > 1;
}

// Foreign units that no gap parts from the others are their tail, as those of the commonest words
// are. They would hold nearly all the variance, so they get back only the root of their excess.
Rescaling with_tail(Rescaling trimmed, const ArrayXd& units, double most_common) {
  std::vector<std::pair<double, Index>> large;
  for (Index j = 0; j < units.size(); ++j) {
    if (units[j] > most_common) large.emplace_back(units[j], j);
  }
  std::sort(large.begin(), large.end());
  double last = most_common;
  for (const auto& [unit, j] : large) {
    if (unit > threshold::kUnitRatio * std::exchange(last, unit)) break;
    trimmed.bring(j, std::sqrt(unit * most_common));
  }
  return trimmed;
}

Rescaling heard(Rescaling features, const Evidence& evidence) {
  if (evidence.is_strong.any()) features.lift(evidence.is_strong, features.leading_unit());
  return features;
}

// The χ² that the line between the centroids would have on new rows, if features were independent.
double separation(const Rescaling& features, const Evidence& evidence) {
  const ArrayXd shares = features.variance * (1 / features.variance.sum());
  const double signal = std::max(0.0, (shares * (evidence.chi_square - evidence.freedom)).sum());
  return signal * signal / (shares.square() * evidence.chi_square).sum();
}

// Among M features whose units say nothing, the correlation of the two is normal with variance 1/M.
bool evidence_rises_with_unit(const Rescaling& features, const Evidence& evidence) {
  const auto varies = features.unit > 0;
  const auto count = static_cast<double>(varies.count());
  const auto centred = [&](const ArrayXd& values) -> Vector {
    return varies.select(values - varies.select(values, 0).sum() / count, 0);
  };
  const Vector units = centred(features.unit.log()),
               strengths = centred(evidence.chi_square.sqrt());
  return units.dot(strengths) * std::sqrt(count) >
         std::sqrt(2 * threshold::kSurprise) * units.norm() * strengths.norm();
}

}  // namespace

void Rescaling::bring(Index feature, double to) {
  const double ratio = to / std::exchange(unit[feature], to);
  scale[feature] *= ratio;
  variance[feature] = variance[feature] * ratio * ratio;
}

double Rescaling::leading_unit() const {
  return std::sqrt(variance.sum() / variance_by_unit(*this).sum());
}

double Rescaling::silenced_share() const {
  const ArrayXd counts = variance_by_unit(*this);
  return (unit < leading_unit() / threshold::kUnitRatio).select(counts, 0).sum() / counts.sum();
}

void Rescaling::lift(const Eigen::ArrayX<bool>& which, double to) {
  const double least = leading_unit() / threshold::kUnitRatio;
  bring_to(to, *this, [&](Index j) { return which[j] && unit[j] < least; });
}

// A stretched feature's unit may be anything from `least` up. Unless all are evened, it gets the
// one that changes it least, so that a few far values neither hide it nor inflate it.
UnitChoice::UnitChoice(const Spreads& spreads, bool by_bulk) {
  using namespace threshold;
  ArrayXd least = as_array(spreads.units);
  for (const Bulk& bulk : spreads.stretched) {
    const double deviation = std::sqrt(spreads.variance[bulk.feature]);
    least[bulk.feature] =
        by_bulk ? std::clamp(bulk.unit, deviation / kMostStretch, deviation) : deviation;
  }
  least = least.min(as_array(spreads.units));
  const CommonUnit common = find_common_unit(least);
  trimmed_ = as_given_ =
      unscaled(spreads, least.max(common.unit).min(as_array(spreads.units)), by_bulk);
  bring_to(common.unit, trimmed_, [&](Index j) {
    const double ratio = trimmed_.unit[j] / common.unit;
    return ratio > common.tolerance || ratio * common.tolerance < 1;
  });
  units_are_alike_ =
      !few_features_hold(trimmed_.variance) && !(trimmed_.silenced_share() > kMaterialShare);
  tapered_ = with_tail(trimmed_, as_given_.unit, common.unit * common.tolerance);
  has_tail_ = tapered_.variance.sum() > (1 + kMaterialShare) * trimmed_.variance.sum();
  needs_labels_ = has_tail_ || as_given_.silenced_share() > kMaterialShare;
  if (units_are_alike_) {
    trimmed_.lift(Eigen::ArrayX<bool>::Constant(least.size(), true), common.unit);
    if (!needs_labels_) return;
  }
  evened_ = unscaled(spreads, std::move(least), by_bulk);
  bring_to(1, evened_, [](Index) { return true; });
}

// Evening the units loses nothing unless it inflates noise. Then units are kept as far as the
// labels show that they are information, and a feature with evidence of its own is always heard.
UnitChoice::Verdict UnitChoice::with_labels(const Evidence& evidence) const {
  const double noise = evidence.freedom * static_cast<double>((evened_.unit > 0).count());
  if (!(noise > threshold::kMaterialShare * evidence.chi_square.sum())) return {};
  const Rescaling as_given = heard(as_given_, evidence);
  if (separation(as_given, evidence) >
      std::max(separation(trimmed_, evidence), separation(evened_, evidence))) {
    return {as_given, evidence.clearest_line(as_given.scale)};
  }
  if (evidence_rises_with_unit(tapered_, evidence)) return {heard(tapered_, evidence)};
  if (has_tail_) return {std::nullopt, evidence.clearest_line(as_given_.scale)};
  return {};
}

void UnitChoice::look_again(const Evidence& evidence, Verdict& verdict) const {
  if (!verdict.better && evidence_rises_with_unit(tapered_, evidence)) verdict.better = tapered_;
  if (verdict.better) verdict.better = heard(*verdict.better, evidence);
}

}  // namespace centroda::detail
