#include "prepare/units.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "thresholds.hpp"

namespace centroda::detail {
namespace {

using Eigen::ArrayXd;

// The unit of most features, and the ratio to it within which a unit is only their variety.
struct CommonUnit {
  double unit = 1, tolerance = 1;
};

// From the median and the robust standard deviation of the units' logarithms. The variety reaches
// as far as the luckiest of so many normal values would.
CommonUnit find_common_unit(const ArrayXd& units) {
  std::vector<double> values;
  values.reserve(units.size());
  std::copy_if(units.begin(), units.end(), std::back_inserter(values),
               [](double unit) { return unit > 0; });
  if (values.empty()) return {};
  const double unit = median_of(values);
  for (double& value : values) value = std::max(value / unit, unit / value);
  const double variety = std::pow(median_of(values), 1.4826);
  const double deviations = std::sqrt(2 * surprise_among(static_cast<Index>(values.size())));
  return {unit, std::max(threshold::kUnitRatio, std::pow(variety, deviations))};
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

// Features with strong evidence get the verdict's unit, if theirs is far less.
UnitChoice::Verdict heard(UnitChoice::Verdict verdict, const Evidence& evidence) {
  if (!verdict.kept) return verdict;
  Rescaling& features = *verdict.kept;
  bring_to(verdict.heard_at, features, [&](Index j) {
    return evidence.is_strong[j] && threshold::kUnitRatio * features.unit[j] < verdict.heard_at;
  });
  return verdict;
}

// Whether features that hold a material share of the variance in one have far less in the other.
bool differ(const Rescaling& a, const Rescaling& b) {
  const auto shrinks = [](const ArrayXd& before, const ArrayXd& after) {
    const double least = after.sum() / before.sum() / threshold::kUnitRatio;
    return (after < least * before).select(before, 0).sum() >
           threshold::kMaterialShare * before.sum();
  };
  return shrinks(a.variance, b.variance) || shrinks(b.variance, a.variance);
}

// Whether the evidence of the features that vary rises with these sizes. Among M features whose
// sizes say nothing, the correlation of the two is normal with variance 1/M.
bool evidence_rises_with(const ArrayXd& sizes, const Evidence& evidence) {
  const auto varies = sizes > 0;
  const auto count = static_cast<double>(varies.count());
  const auto centred = [&](const ArrayXd& values) -> Vector {
    return varies.select(values - varies.select(values, 0).sum() / count, 0);
  };
  const Vector logs = centred(sizes.log()), strengths = centred(evidence.chi_square.sqrt());
  return logs.dot(strengths) * std::sqrt(count) >
         std::sqrt(2 * threshold::kSurprise) * logs.norm() * strengths.norm();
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
  Rescaling trimmed = as_given_ =
      unscaled(spreads, least.max(common.unit).min(as_array(spreads.units)));
  bring_to(common.unit, trimmed, [&](Index j) {
    const double ratio = trimmed.unit[j] / common.unit;
    return ratio > common.tolerance || ratio * common.tolerance < 1;
  });
  const auto all_evened = [&] {
    Rescaling features = unscaled(spreads, least);
    bring_to(1, features, [](Index) { return true; });
    return features;
  };
  const bool are_alike =
      !few_features_hold(trimmed.variance) && !(trimmed.silenced_share() > kMaterialShare);
  if (are_alike) {
    const double least_heard = trimmed.mean_unit() / kUnitRatio;
    bring_to(common.unit, evened_ = trimmed,
             [&](Index j) { return trimmed.unit[j] < least_heard; });
  } else {
    evened_ = all_evened();
  }
  needs_labels_ = differ(as_given_, evened_);
  if (!needs_labels_) return;
  if (are_alike) all_evened_ = all_evened();
  has_own_unit_ = as_given_.unit > 0;
  ArrayXd growing = as_given_.unit;  // but for features that are stretched as far as they may be
  for (const Bulk& bulk : spreads.stretched) {
    has_own_unit_[bulk.feature] = false;
    if (std::sqrt(spreads.variance[bulk.feature]) > most_stretch * bulk.unit)
      growing[bulk.feature] = 0;
  }
  tapered_ = with_tail(trimmed, growing, common.unit * common.tolerance);
  has_tail_ = tapered_.variance.sum() > (1 + kMaterialShare) * trimmed.variance.sum();
}

void UnitChoice::measure_rows(const RowSample& sample, const Spreads& spreads) {
  if (!has_tail_ || sample.n_rows() < threshold::kLeastForMedian ||
      few_features_hold(evened_.variance))
    return;
  const double typical =
      median_squared_length(sample, spreads.mean, {evened_.scale.begin(), evened_.scale.end()});
  has_tail_of_long_rows_ = evened_.variance.sum() - typical > typical;
}

// Evening the units loses nothing unless it inflates noise or long rows. Then units are kept as
// far as the labels show that they are information, and a feature with evidence of its own is
// always heard.
UnitChoice::Verdict UnitChoice::with_labels(const Evidence& evidence, bool rows_are_few) const {
  const double noise = evidence.freedom * static_cast<double>((evened_.unit > 0).count());
  const bool inflates =
      rows_are_few && noise > threshold::kMaterialShare * evidence.chi_square.sum();
  if (!inflates && !has_tail_of_long_rows_) return {{}, 0, true};
  const auto likelihood = [&](const Rescaling& features) {
    return evidence.log_likelihood(has_own_unit_.select(features.variance, 0));
  };
  if (inflates && likelihood(as_given_) > likelihood(evened_) + threshold::kSurprise) {
    // Where most features are left silenced, the mean unit is far below those that hold the
    // variance.
    const ArrayXd shares = as_given_.variance / as_given_.variance.sum();
    return heard({as_given_, (shares * as_given_.unit).sum()}, evidence);
  }
  Verdict verdict = if_evidence_rises(evidence);
  verdict.is_final = !verdict.kept && !(inflates && has_tail_);
  return verdict;
}

// Units that are alike may still differ fourfold, which dulls the smaller features if only they
// tell.
const Rescaling* UnitChoice::chosen(const Verdict& verdict, const Evidence& evidence) const {
  if (verdict.kept) return &*verdict.kept;
  if (!all_evened_) return nullptr;
  const ArrayXd smallness = (evened_.variance > 0).select(evened_.variance.inverse(), 0);
  return evidence_rises_with(smallness, evidence) ? &*all_evened_ : nullptr;
}

UnitChoice::Verdict UnitChoice::if_evidence_rises(const Evidence& evidence) const {
  if (!evidence_rises_with(tapered_.unit, evidence)) return {};
  return heard({tapered_, tapered_.mean_unit()}, evidence);
}

// The largest features may hide what the others say, so the evidence is measured beside their line.
// A linear model's units are still evened if it would then explain more than the evidence promises,
// of the clearest class or of the one that most needs other features.
void UnitChoice::look_again(Evidence& evidence, const Covariance& covariance, bool is_linear,
                            Verdict& verdict) const {
  Index clearest = 0, faintest = 0;
  const ArrayXd clarity = evidence.clarity(as_given_.scale);
  clarity.maxCoeff(&clearest);
  (clarity > 0).select(clarity, clarity[clearest]).minCoeff(&faintest);
  std::map<Index, Response> responses{{clearest, evidence.response(clearest)}};
  if (evidence.freedom > 1) responses.emplace(faintest, evidence.response(faintest));
  const ArrayXd line =
      (responses[clearest].covariance * as_given_.scale).matrix().stableNormalized();
  const ArrayXd with_score = covariance(line);
  evidence.condition_on(line, with_score);
  verdict = verdict.kept ? heard(std::move(verdict), evidence) : if_evidence_rises(evidence);
  for (const auto& [label, response] : responses) {
    if (!verdict.kept || !is_linear) return;
    const double of_score =
        std::pow((response.covariance * line).sum(), 2) / (with_score * line).sum();
    const double promised = of_score + std::max(0.0, evidence.explained(label));
    if (explains_more_than(promised, response, evened_.scale, evened_.variance, covariance))
      verdict.kept.reset();
  }
}

}  // namespace centroda::detail
