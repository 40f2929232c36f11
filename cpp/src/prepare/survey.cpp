#include "prepare/survey.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "backend/local_backend.hpp"
#include "matrix/typed.hpp"
#include "prepare/units.hpp"
#include "runtime/errors.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// What X alone says under one set of weights.
struct Finding {
  std::shared_ptr<const Scaling> scaling;
  std::optional<Fence> fence = {};
  std::shared_ptr<const Spreads> spreads = {};
  std::optional<UnitChoice> units = {};  // if they may change the scaling
};

// A kernel's columns are centred like features, and all have the scale of its own space.
Scaling kernel_scaling(const Moments& moments, double variance, Scalar scalar) {
  Scaling scaling = choose_scaling(Spreads(moments, scalar), Standardize::never);
  const bool varies = scaling.total_variance > 0 && variance > 0;
  scaling.total_variance = varies ? variance : 0;
  scaling.scale.assign(scaling.scale.size(), varies ? 1 / variance : 0);
  return scaling;
}

// Wide dense rows are sampled more thinly, to bound the work.
Index rows_for_medians(Index n_rows, const Shape& shape) {
  const Index affordable = shape.is_sparse ? n_rows : (1 << 18) / shape.n_features;
  return std::min(
      n_rows, std::clamp(affordable, 2 * threshold::kLeastForMedian, threshold::kMostForMedian));
}

// Spreads are large, so unless they are asked for, only those that the labels may need are kept.
std::vector<Finding> measure(Backend& backend, const Targets& some, SurveyOptions options,
                             bool keeps_spreads, Workers& workers) {
  const Shape& shape = backend.shape;
  const std::vector<Moments> moments = backend.moments(some);
  std::vector<std::vector<double>> deviations;
  if (!shape.is_kernel) deviations = backend.deviations(some, moments);
  std::vector<Finding> findings(some.size());
  workers.parallel_for(static_cast<Index>(some.size()), [&](Index set, int) {
    if (shape.is_kernel) {
      findings[set].scaling = std::make_shared<const Scaling>(kernel_scaling(
          moments[set], backend.kernel_variance(some[set], moments[set]), shape.scalar));
      return;
    }
    const auto n_rows = static_cast<Index>(as_array(backend.targets[some[set]].class_rows).sum());
    RowSample sample;
    if (n_rows > 0)
      sample = backend.spaced_rows(some[set], rows_for_medians(n_rows, shape), n_rows, 0);
    auto spreads =
        std::make_shared<const Spreads>(moments[set], deviations[set], sample, shape.scalar);
    Finding& found = findings[set];
    found.fence = draw_fence(*spreads, sample, options.standardize);
    if (options.standardize == Standardize::automatic) {
      UnitChoice units(*spreads, options.most_stretch);
      found.scaling = std::make_shared<const Scaling>(scaling_by(*spreads, units.without_labels()));
      if (options.is_linear()) units.measure_rows(sample, *spreads);
      if (units.needs_labels()) found.units = std::move(units);
    } else {
      found.scaling =
          std::make_shared<const Scaling>(choose_scaling(*spreads, options.standardize));
    }
    if (keeps_spreads || found.fence || found.units) found.spreads = std::move(spreads);
  });
  return findings;
}

// Inflated noise takes about the share of a line that the features have to the rows of a class.
bool rows_are_few(const TargetStats& stats, SurveyOptions options) {
  return stats.rows_per_feature() <
         (options.is_linear() ? 1 / threshold::kMaterialShare : threshold::kRowsToEvenADistance);
}

// The line is given scores of about 1, which float32 can hold whatever the unit of X.
Eigen::ArrayXd covariance_along(Backend& backend, int target, const Spreads& spreads,
                                const Eigen::ArrayXd& line) {
  const double size = (line.abs() * as_array(spreads.units)).maxCoeff();
  const Eigen::ArrayXd scaled = line / size;
  return as_array(backend.sums_along(target, spreads.mean, {scaled.begin(), scaled.end()})) /
         as_array(backend.targets[target].class_weights).sum() * size;
}

// Gives targets that have the same weights their scaling. Most end up with one of a few.
void settle_scaling(Backend& backend, const Targets& some, const Finding& found,
                    SurveyOptions options, Workers& workers) {
  Targets asking;
  for (const int target : some) {
    TargetStats& stats = backend.targets[target];
    stats.scaling = found.scaling;
    stats.used_labels |= found.units.has_value();
    if (!found.units || stats.n_classes() < 2) continue;
    if (rows_are_few(stats, options) || found.units->has_tail_of_long_rows())
      asking.push_back(target);
  }
  if (!found.units) return;
  const Spreads& spreads = *found.spreads;
  const UnitChoice& units = *found.units;
  std::vector<std::shared_ptr<const Scaling>> known{found.scaling};
  for (auto first = asking.begin(), end = first; first != asking.end(); first = end) {
    for (Index room = workers.budget.offer(Use::scratch); room >= 0 && end != asking.end(); ++end) {
      room -= 32 * backend.shape.n_features * (1 + backend.targets[*end].n_classes());
    }
    std::vector<std::vector<double>> sums = backend.class_sums({first, end}, spreads.mean);
    std::vector<std::unique_ptr<Evidence>> evidence(sums.size());
    std::vector<UnitChoice::Verdict> verdicts(sums.size());
    workers.parallel_for(end - first, [&](Index slot, int) {
      const TargetStats& stats = backend.targets[first[slot]];
      evidence[slot] = std::make_unique<Evidence>(spreads, stats, std::move(sums[slot]));
      verdicts[slot] = units.with_labels(*evidence[slot], rows_are_few(stats, options));
    });
    for (Index slot = 0; slot < end - first; ++slot) {
      UnitChoice::Verdict& verdict = verdicts[slot];
      const int target = first[slot];
      const auto covariance = [&](const Eigen::ArrayXd& line) {
        return covariance_along(backend, target, spreads, line);
      };
      if (!verdict.is_final)
        units.look_again(*evidence[slot], covariance, options.is_linear(), verdict);
      const Rescaling* chosen = units.chosen(verdict, *evidence[slot]);
      if (!chosen) continue;
      auto& own = backend.targets[target].scaling;
      own = std::make_shared<const Scaling>(scaling_by(spreads, *chosen));
      const auto same = std::find_if(known.begin(), known.end(),
                                     [&](const auto& other) { return other->scale == own->scale; });
      own = same == known.end() ? known.emplace_back(own) : *same;
    }
  }
}

// For targets that have the same weights. Any other rows come back.
void leave_out(Backend& backend, const Targets& some, const std::vector<Index>& rows) {
  std::vector<ClassTotals> totals = backend.leave_out(some, rows);
  for (std::size_t slot = 0; slot < some.size(); ++slot)
    static_cast<ClassTotals&>(backend.targets[some[slot]]) = std::move(totals[slot]);
}

Finding measure_one(Backend& backend, int target, SurveyOptions options, Workers& workers) {
  return std::move(measure(backend, {target}, options, true, workers)[0]);
}

// Finds the outliers among the far rows of targets that have the same weights.
void judge(Backend& backend, const Targets& some, const FarRows& far, const Spreads& of_all,
           SurveyOptions options, Workers& workers) {
  std::vector<FarRowJudge> judges;
  judges.reserve(some.size());
  for (std::size_t slot = 0; slot < some.size(); ++slot)
    judges.emplace_back(far.rows, far.labels[slot], backend.targets[some[slot]].class_rows);
  if (std::any_of(judges.begin(), judges.end(), std::mem_fn(&FarRowJudge::has_evidence))) {
    std::vector<Index> rows;
    rows.reserve(far.rows.size());
    for (const FarRow& own : far.rows) rows.push_back(own.row);
    leave_out(backend, some, rows);
    const auto others = measure_one(backend, some[0], options, workers).spreads;
    const double stretch = options.standardize == Standardize::always ? 1 : options.most_stretch;
    const Eigen::ArrayX<bool> heard = as_array(of_all.variance).sqrt() <=
                                      threshold::kUnitRatio * stretch * as_array(others->units);
    for (std::size_t slot = 0; slot < some.size(); ++slot) {
      if (!judges[slot].has_evidence()) continue;
      auto sums = backend.class_sums({some[slot]}, others->mean);
      judges[slot].weigh({*others, backend.targets[some[slot]], std::move(sums[0])}, heard);
    }
  }
  for (std::size_t slot = 0; slot < some.size(); ++slot) {
    TargetStats& stats = backend.targets[some[slot]];
    stats.used_labels = true;
    stats.outliers = judges[slot].outliers();
    if (stats.outliers) stats.outliers->left_out &= options.leave_out_wild_rows;
  }
}

// For targets that have the same weights. Outliers that must stay are no evidence, so they count in
// full towards their feature's unit.
void settle(Backend& backend, const Targets& some, const Finding& found, SurveyOptions options,
            Workers& workers) {
  FarRows far = found.fence ? backend.long_rows(some, *found.fence) : FarRows{};
  far.keep_beyond_gap();
  if (far.rows.empty()) return settle_scaling(backend, some, found, options, workers);

  judge(backend, some, far, *found.spreads, options, workers);
  std::map<std::pair<bool, std::vector<Index>>, Targets> by_verdict;
  for (const int target : some) {
    const std::optional<WildRows>& outliers = backend.targets[target].outliers;
    const bool leaves = outliers && outliers->left_out;
    by_verdict[{outliers && !leaves, leaves ? outliers->rows : std::vector<Index>{}}].push_back(
        target);
  }
  for (const auto& [verdict, group] : by_verdict) {
    SurveyOptions own = options;
    if (verdict.first) own.most_stretch = 1;
    leave_out(backend, group, verdict.second);
    const bool all_stand = !verdict.first && verdict.second.empty();
    Finding again = all_stand ? found : measure_one(backend, group[0], own, workers);
    // Far rows that are evidence must not set the penalty, even where no unit may change.
    if (own.is_linear() && own.standardize == Standardize::never && verdict.second.empty())
      again.scaling = std::make_shared<const Scaling>(scaling_of_bulk(*again.spreads));
    settle_scaling(backend, group, again, options, workers);
  }
}

}  // namespace

void survey(Backend& backend, const Targets& some, SurveyOptions options, Workers& workers) {
  if (some.empty()) return;
  std::map<int, Targets> twins;
  for (const int target : some) twins[backend.targets[target].twin].push_back(target);
  Targets firsts;
  for (const auto& group : twins) firsts.push_back(group.second[0]);
  const std::vector<Finding> findings = measure(backend, firsts, options, false, workers);
  auto finding = findings.begin();
  for (const auto& group : twins) settle(backend, group.second, *finding++, options, workers);
}

Survey survey(const MatrixView& x, const Target& target, SurveyOptions options,
              const Execution& execution) {
  Workers workers(execution, static_cast<double>(stored_values(x)));
  const FitRequest request{{}, {{target}}};
  LocalBackend backend(x, request, workers);
  backend.targets.push_back({backend.select({{}})[0]});
  survey(backend, {0}, options, workers);
  const TargetStats& found = backend.targets[0];
  const auto& weights = backend.rows[0].own_weights;
  return {{{found.scaling->mean, reported_scales(*found.scaling), found.scaling->total_variance,
            found.outliers, weights ? *weights : std::vector<double>{}},
           found.used_labels},
          found.scaling};
}

SurveyResult checked_survey(const MatrixView& x, const Target& target, SurveyOptions options,
                            const Execution& execution) {
  centroda::check(x);
  if (target.n_classes < 1) refuse("n_classes=", target.n_classes, " must be at least 1.");
  check_classes(count_classes(target, x.n_rows));
  return survey(x, target, options, execution);
}

}  // namespace centroda::detail

namespace centroda {

FeatureScales feature_scales(const MatrixView& x, const double* weights, Standardize standardize,
                             const Execution& execution) {
  check(x);
  const std::vector<std::int32_t> one_class(x.n_rows);
  return detail::survey(x, {one_class.data(), 1, weights},
                        {standardize, standardize != Standardize::never}, execution);
}

FeatureScales feature_scales(const MatrixView& x, const std::int32_t* labels, int n_classes,
                             const double* weights, Standardize standardize,
                             const Execution& execution) {
  return detail::checked_survey(x, {labels, n_classes, weights}, {standardize}, execution);
}

}  // namespace centroda
