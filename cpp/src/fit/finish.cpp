#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "fit/calibration.hpp"
#include "fit/stages.hpp"
#include "model/absent_classes.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// The classes' mean weights differ by more than their spread within the classes explains, and not
// merely so as to balance the classes.
bool holds_class_costs(const TargetStats& stats) {
  using threshold::kLeastCostRatio;
  const auto totals = as_array(stats.class_weights), rows = as_array(stats.class_rows);
  if (totals.maxCoeff() < kLeastCostRatio * totals.minCoeff()) return false;
  const Eigen::ArrayXd means = totals / rows;
  const double within = (as_array(stats.class_squares) / means.square() - rows).sum() / rows.sum();
  return means.maxCoeff() >
         (kLeastCostRatio + threshold::kCostDeviations * std::sqrt(std::max(within, 0.0))) *
             means.minCoeff();
}

// Weights count as rows, so small ones strengthen the penalty.
bool is_swamped(const TargetStats& stats, double alpha) {
  const double total = as_array(stats.class_weights).sum();
  return total < threshold::kSmallWeight * as_array(stats.class_rows).sum() &&
         alpha / (2 * total / stats.n_classes()) > threshold::kSwampingPenalty;
}

// With max_iter=0, CDA is asked for CDB0. Logistic regression needs no centroids that differ.
std::uint8_t flags_of(const CdaSummary& summary, const Recipe& recipe) {
  const bool should_converge =
      recipe.has_loss() && (!recipe.has_code || recipe.method.max_iter > 0);
  std::uint8_t flags = summary.wild_rows ? kOutliers : 0;
  for (const ProblemSummary& problem : summary.problems) {
    if (problem.stop_reason == StopReason::max_iter && should_converge) flags |= kUnfinished;
    if (problem.stop_reason == StopReason::stalled) flags |= kStalled;
    if (problem.stop_reason == StopReason::same_centroid && recipe.has_code) flags |= kSameCentroid;
  }
  return flags;
}

}  // namespace

// Every sampled row meets every problem, which would cost a model of many classes more than its
// training did.
LossSample sample_losses(Fitting& fitting, const Job& job, Index most_rows) {
  constexpr Index kMostScores = 1 << 27, kMostLosses = 1 << 22;
  const TargetStats& stats = fitting.backend.targets[job.target];
  const Index n_classes = stats.n_classes();
  const Index n_rows =
      std::min({most_rows, kMostScores / stats.n_outputs(), kMostLosses / n_classes});
  const auto rows_per_class = static_cast<double>(std::max<Index>(1, n_rows / n_classes));
  const Index class_step = ceil_div(n_classes * n_classes, kMostLosses);
  const double share = job.fold.exists() ? 1.0 / job.fold.count : 1.0;

  std::vector<double> spacing(n_classes, std::numeric_limits<double>::infinity());
  for (Index label = 0; label < n_classes; label += class_step) {
    const double weight = share * stats.class_weights[label];
    const bool few = std::max(weight, share * stats.class_rows[label]) <= rows_per_class;
    spacing[label] = few ? 0 : weight / rows_per_class;
  }
  return fitting.backend.sample_losses(job.target, job.fold, spacing, job.lines);
}

LinearFit finish(const Fitting& fitting, Job& job, const LossSample& sample) {
  const TargetStats& stats = fitting.backend.targets[job.target];
  const Recipe& recipe = fitting.recipe;
  LinearFit fit;
  CdaModel& model = fit.model;
  CdaSummary& summary = fit.summary;
  model.n_features = fitting.backend.shape.n_features;
  model.coef = std::move(job.lines.coef);
  model.intercept = std::move(job.lines.intercept);
  // Under L1 the classes' coefficients need not sum to 0, so leaving the centred space has added
  // one number to all intercepts. It changes no probability.
  if (recipe.l1_ratio > 0 && joins_classes(stats.loss))
    as_array(model.intercept.data(), stats.n_classes()) -= as_array(model.intercept).mean();
  if (const Task& task = fitting.task_of(job.target); count_unweighted_classes(task) > 0)
    add_absent_outputs(model, weighted_classes(task), task.target.n_classes);
  summary.problems = std::move(job.problems);
  fit.deviations = stats.deviations;
  if (recipe.has_loss()) {
    summary.objective = job.objective;
    summary.gap = job.gap;
    if (!recipe.is_absolute) summary.alpha = job.alpha;
    if (recipe.is_absolute) fit.C = 1 / job.alpha;
  }
  if (stats.scaling) summary.feature_scales = stats.scaling->reported;
  summary.wild_rows = stats.outliers;
  fit.flags = flags_of(summary, recipe);
  if (fitting.restore) fitting.restore(fit);
  summary.penalty_swamps_weights = stats.scaling && summary.alpha && is_swamped(stats, job.alpha);
  if (!recipe.has_code || !stats.code) return fit;

  const double total = as_array(stats.class_weights).sum();
  for (const double weight : stats.class_weights) summary.class_shares.push_back(weight / total);
  model.priors = fitting.task_of(job.target).priors;
  if (recipe.empirical_priors) model.priors = summary.class_shares;
  model.priors.resize(stats.n_classes(), 1.0 / stats.n_classes());
  Calibration calibration = calibrate(sample, stats, model.priors);
  model.code = *stats.code;
  model.temperature = calibration.temperature;
  model.tail = calibration.tail;
  model.lean = std::move(calibration.lean);
  summary.class_costs_cancelled = holds_class_costs(stats);
  return fit;
}

}  // namespace centroda::detail
