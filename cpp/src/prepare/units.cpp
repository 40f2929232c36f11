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
Rescaling unscaled(const Spreads& spreads, ArrayXd units) {
  Rescaling result{(units > 0).cast<double>(), std::move(units), as_array(spreads.variance)};
  for (const Bulk& bulk : spreads.stretched) {
    const Index j = bulk.feature;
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

// Features with strong evidence get this unit, if theirs is far less.
Rescaling heard(Rescaling features, const Evidence& evidence, double unit) {
  bring_to(unit, features, [&](Index j) {
    return evidence.is_strong[j] && threshold::kUnitRatio * features.unit[j] < unit;
  });
  return features;
}

Rescaling heard(const Rescaling& features, const Evidence& evidence) {
  return heard(features, evidence, features.mean_unit());
}

// Where most features are left silenced, the mean unit is far below those that hold the variance.
Rescaling leading(const Rescaling& features, const Evidence& evidence) {
  const ArrayXd shares = features.variance / features.variance.sum();
  return heard(features, evidence, (shares * features.unit).sum());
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

double Rescaling::mean_unit() const {
  return std::sqrt(variance.sum() / variance_by_unit(*this).sum());
}

double Rescaling::silenced_share() const {
  const ArrayXd counts = variance_by_unit(*this);
  return (unit < mean_unit() / threshold::kUnitRatio).select(counts, 0).sum() / counts.sum();
}

// A stretched feature's unit may be anything from `least` up. Unless all are evened, it gets the
// one that changes it least, so that a few far values neither hide it nor inflate it.
UnitChoice::UnitChoice(const Spreads& spreads, double most_stretch) {
  using namespace threshold;
  ArrayXd least = as_array(spreads.units);
  for (const Bulk& bulk : spreads.stretched) {
    const double deviation = std::sqrt(spreads.variance[bulk.feature]);
    least[bulk.feature] = std::clamp(bulk.unit, deviation / most_stretch, deviation);
  }
  least = least.min(as_array(spreads.units));
  const CommonUnit common = find_common_unit(least);
  trimmed_ = as_given_ = unscaled(spreads, least.max(common.unit).min(as_array(spreads.units)));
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
    const double least_heard = trimmed_.mean_unit() / kUnitRatio;
    bring_to(common.unit, trimmed_, [&](Index j) { return trimmed_.unit[j] < least_heard; });
    if (!needs_labels_) return;
  }
  evened_ = unscaled(spreads, std::move(least));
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
    return {leading(as_given, evidence), evidence.clearest_line(as_given_.scale)};
  }
  if (evidence_rises_with_unit(tapered_, evidence)) return {heard(tapered_, evidence)};
  if (has_tail_) return {std::nullopt, evidence.clearest_line(as_given_.scale)};
  return {};
}

void UnitChoice::look_again(const Evidence& evidence, Verdict& verdict) const {
  if (std::optional<Rescaling>& kept = verdict.better) {
    kept = leading(*kept, evidence);
  } else if (evidence_rises_with_unit(tapered_, evidence)) {
    kept = heard(tapered_, evidence);
  }
}

}  // namespace centroda::detail
