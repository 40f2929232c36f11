#include <algorithm>
#include <limits>

#include "fit/stages.hpp"
#include "solver/solver.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// Where the same few rows recur, new rows will be those too, and none are held out.
std::vector<Fold> calibration_folds(const TargetStats& stats, bool has_groups) {
  const auto rows = as_array(stats.class_rows);
  const Index most_ranks = stats.most_ranks;
  if (!has_groups && rows.maxCoeff() >= threshold::kManyCopies * static_cast<double>(most_ranks))
    return {};
  const auto count = static_cast<int>(std::min<Index>(threshold::kCalibrationFolds, most_ranks));
  std::vector<Fold> folds;
  for (int index = 0; index < count && index * (rows.sum() / count) < threshold::kEnoughHeldOutRows;
       ++index) {
    folds.push_back({index, count});
  }
  return folds;
}

// What the problem at a job's column takes; infinity if the space is not allowed.
double problem_bytes(const Fitting& fitting, const Job& job, Index column, Route route) {
  constexpr double kBookkeeping = 1024, kBytesPerClass = 96;
  const Shape& shape = fitting.backend.shape;
  const bool in_span = route.space == Space::span;
  const TargetStats& stats = fitting.backend.targets[job.target];
  // Uncentred rows that are mostly their mean nearly coincide, so a sum of them loses its digits.
  const bool allows_span = shape.allows_span && !fitting.recipe.method.focuses &&
                           (stats.has_biases || !stats.scaling->is_mostly_far());
  if (in_span ? !allows_span : shape.is_kernel) return std::numeric_limits<double>::infinity();
  const int n_outputs = stats.outputs_per_problem();
  double rows = 0, n_groups = 1, row_vectors = 2 + in_span + 3.0 / n_outputs;
  if (const std::optional<Code>& code = stats.code) {
    const Index begin = code->offsets[column], end = code->offsets[column + 1];
    for (Index entry = begin; entry < end; ++entry) rows += stats.class_rows[code->classes[entry]];
    n_groups = static_cast<double>(end - begin), row_vectors = 4;
  } else {
    rows = as_array(stats.class_rows).sum();
  }
  rows *= static_cast<double>(shape.rows_held) / static_cast<double>(shape.n_rows);
  const auto width = static_cast<double>(shape.n_features);
  const Index real_bytes = route.is_precise ? 8 : shape.real_bytes();
  const auto real = static_cast<double>(real_bytes);
  const Method& method = fitting.recipe.method;
  const double directions = method.directions(n_outputs, real_bytes);
  return n_outputs * (kBookkeeping + kBytesPerClass * n_groups + width * real +
                      rows * (row_vectors * real + method.row_bytes) +
                      8 * (in_span ? directions * 2 * rows + 2 * width : directions * width));
}

// About the most curvature that the loss can have, over that of the penalty.
double stiffness_of(const TargetStats& stats, double alpha) {
  return most_curvature(stats.loss) * as_array(stats.class_weights).maxCoeff() / alpha;
}

// Sweeps serve one model at a time. They pay where a sample of its rows is small, where its classes
// are many, and where its per-row vectors would not fit the budget.
bool is_swept(const Fitting& fitting, const Job& job) {
  const Shape& shape = fitting.backend.shape;
  const TargetStats& stats = fitting.backend.targets[job.target];
  const Method& method = fitting.recipe.method;
  if (!method.run_sweeps || method.max_iter == 0 || !stats.scaling || job.fold.exists() ||
      fitting.recipe.has_offsets)
    return false;
  const double bytes = problem_bytes(fitting, job, 0, {Space::features});
  if (!(bytes < problem_bytes(fitting, job, 0, {Space::span}))) return false;
  const double rows = as_array(stats.class_rows).sum(), outputs = stats.outputs_per_row();
  const double values = shape.density * static_cast<double>(shape.n_features);
  const double work = rows * values * (outputs + threshold::kOutputsThatAreFree);
  if (work < (stats.code ? threshold::kWorkWorthSweepingSides : threshold::kWorkWorthSweeping))
    return false;
  if (!stats.code && bytes > static_cast<double>(fitting.workers.budget.offer(Use::batch)))
    return true;
  const double values_of_a_problem =
      rows * values * outputs / static_cast<double>(stats.n_outputs());
  if (stats.code && values_of_a_problem < threshold::kValuesOfASweptProblem) return false;
  if (stiffness_of(stats, job.strength.l2) < threshold::kStiffnessWorthSampling) return false;
  // Several models of few outputs share a pass at no cost, and sparse pairs need their lane groups.
  const bool shares =
      outputs < threshold::kOutputsThatAreFree &&
      static_cast<double>(fitting.backend.targets.size()) >= threshold::kOutputsThatAreFree;
  const bool has_pairs = outputs < static_cast<double>(stats.n_outputs());
  if (method.tol < threshold::kLeastTolOfACopy || shares || (shape.is_sparse && has_pairs))
    return false;
  return sample_count(shape, stats) < threshold::kMostSampled / 2 * rows ||
         (!stats.code && !shape.is_sparse && stats.n_classes() >= threshold::kManyClasses);
}

// An error δ in the point is one of Hδ in the gradient, which lowers the bound by ‖Hδ‖² / 2λ. Since
// λ ‖w‖² / 2 <= J, that is at most a share (H / λ)² of J for each unit of δ's relative variance. It
// may take a tenth of the bound's slack.
JobBatch swept_batch(const Fitting& fitting, Job& job) {
  const TargetStats& stats = fitting.backend.targets[job.target];
  const double stiffness = stiffness_of(stats, job.strength.l2);
  JobBatch batch;
  batch.route.is_swept = true;
  batch.route.point_noise =
      threshold::kBoundSlack / 10 * fitting.recipe.method.tol / (stiffness * stiffness);
  for (Index column = 0; column < stats.n_outputs(); ++column) {
    batch.outputs.push_back({job.target, job.fold, column, stats.outputs_per_problem()});
    batch.jobs.push_back(&job);
  }
  return batch;
}

}  // namespace

// Its statistics, its ranks or labels, a split's weights, the last model of a path, and the
// centroids and the trail of a sparse model.
Index target_bytes(const Fitting& fitting, const Plan& plan) {
  const Shape& shape = fitting.backend.shape;
  int n_classes = 2;
  for (const Task& task : fitting.request.tasks)
    n_classes = std::max(n_classes, task.target.n_classes);
  const bool keeps_model = fitting.recipe.follows_path && plan.alphas(0).size() > 1;
  const Index of_a_class =
      (keeps_model ? shape.real_bytes() : 0) + (fitting.recipe.method.focuses ? 16 : 0);
  return 2048 + (64 + n_classes * of_a_class) * shape.n_features +
         (plan.training_sets[0].split < 0 ? 4 : 12) * shape.rows_held;
}

std::vector<std::vector<Fold>> plan_folds(Fitting& fitting, const Plan& plan) {
  std::vector<TargetStats>& targets = fitting.backend.targets;
  const Recipe& recipe = fitting.recipe;
  Targets folded, unranked;
  for (int target = 0; target < static_cast<int>(targets.size()); ++target) {
    // However many rows a group has, they need not behave like those of a new one.
    const auto needs_held_out_rows = [&] {
      return (fitting.task_of(target).groups ? 0 : targets[target].rows_per_feature()) <
             recipe.rows_per_feature;
    };
    if (plan.is_search ? fitting.selected[target].split < 0
                       : recipe.calibrates && needs_held_out_rows()) {
      folded.push_back(target);
      if (targets[target].most_ranks < 0) unranked.push_back(target);
    }
  }
  const std::vector<Index> most = fitting.backend.rank_rows(unranked);
  for (std::size_t slot = 0; slot < most.size(); ++slot)
    targets[unranked[slot]].most_ranks = most[slot];

  std::vector<std::vector<Fold>> folds(targets.size(), {Fold{}});
  for (const int target : folded) {
    std::vector<Fold>& own = folds[target];
    own.clear();
    if (plan.is_search) {
      for (int index = 0; index < threshold::kSearchFolds; ++index) {
        own.push_back({index, threshold::kSearchFolds});
      }
    } else {
      own = calibration_folds(targets[target], fitting.task_of(target).groups != nullptr);
      own.emplace_back();
    }
  }
  return folds;
}

// A batch takes problems until the budget is spent, in whichever space makes it smaller.
std::vector<JobBatch> plan_batches(const Fitting& fitting, Job* begin, Job* end, bool is_precise) {
  const auto room = static_cast<double>(fitting.workers.budget.offer(Use::batch));
  const auto row_lists = static_cast<double>(8 * fitting.backend.shape.rows_held);
  std::vector<JobBatch> batches;
  double in_features = 0, in_span = 0;
  for (Job* job = begin; job != end; ++job) {
    const TargetStats& stats = fitting.backend.targets[job->target];
    const int n_outputs = stats.outputs_per_problem();
    if (!is_precise && is_swept(fitting, *job)) {
      batches.push_back(swept_batch(fitting, *job));
      continue;
    }
    const double handicap = job->start_is_binding || is_precise
                                ? std::numeric_limits<double>::infinity()
                            : job->start ? threshold::kWorthOfAStart
                                         : 1;
    for (Index column = 0; stats.scaling && column < stats.n_outputs(); column += n_outputs) {
      if (is_precise && job->stalled.count(column) == 0) continue;
      const double features = problem_bytes(fitting, *job, column, {Space::features, is_precise});
      const double span = handicap * problem_bytes(fitting, *job, column, {Space::span});
      const bool can_join = !batches.empty() && !batches.back().route.is_swept;
      const Output* last = can_join ? &batches.back().outputs.back() : nullptr;
      double lists = last && last->target == job->target && last->fold == job->fold ? 0 : row_lists;
      if (!last || std::min(in_features + features, in_span + span) + lists > room) {
        batches.emplace_back();
        in_features = in_span = 0, lists = row_lists;
      }
      in_features += features + lists, in_span += span + lists;
      JobBatch& batch = batches.back();
      batch.route = {in_span < in_features ? Space::span : Space::features, is_precise};
      batch.route.focuses = fitting.recipe.method.focuses;
      batch.bytes = std::min(in_features, in_span);
      for (int k = 0; k < n_outputs; ++k) {
        batch.outputs.push_back(
            {job->target, job->fold, column + k, n_outputs, job->only_calibrates});
        batch.jobs.push_back(job);
      }
    }
  }
  return batches;
}

}  // namespace centroda::detail
