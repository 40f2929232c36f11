#include "cda/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "cda/lockstep.hpp"
#include "data/passes.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

// Fills in pieces, since touching gigabytes takes long enough for a Ctrl-C.
template <class Real>
void allocate(std::vector<Real>& values, Index size, Workers& workers) {
  values.reserve(size);
  prefer_huge_pages(values.data(), size * Index{sizeof(Real)});
  for (Index done = 0; done < size; workers.poll()) {
    done = std::min(size, done + (1 << 22));
    values.resize(done);
  }
}

}  // namespace

template <class Real>
void Trainer<Real>::train_each(std::vector<Job<Real>> jobs, Progress progress,
                               const std::function<void(Job<Real>&)>& done) {
  const auto n_jobs = static_cast<double>(jobs.size());
  for (std::size_t begin = 0, end = 0; begin < jobs.size(); begin = end) {
    std::vector<Job<Real>> some;
    for (Index bytes = 0; end < jobs.size(); ++end) {
      bytes += model_bytes(jobs[end].target);
      if (!some.empty() && bytes > workers_.memory_budget() / 8) break;
      some.push_back(std::move(jobs[end]));
    }
    train(some,
          progress.part(static_cast<double>(begin) / n_jobs, static_cast<double>(end) / n_jobs));
    for (Job<Real>& job : some) {
      done(job);
      workers_.poll();
    }
  }
}

template <class Real>
void Trainer<Real>::train(std::vector<Job<Real>>& jobs, Progress progress) {
  double total = 0, done = 0;
  for (Job<Real>& job : jobs) {
    const Index n_problems = catalog_.codes[job.target]->n_problems();
    allocate(job.coef, n_problems * rows_.n_features(), workers_);
    job.intercept.resize(n_problems);
    if (!job.fold.exists()) job.summaries.resize(n_problems);
    total += static_cast<double>(n_problems);
  }
  for (Cursor next; next.job < jobs.size();) {
    const Plan plan = plan_batch(jobs, next);
    const double before = std::exchange(done, done + static_cast<double>(plan.problems.size()));
    run(plan, progress.part(before / total, done / total));
  }
}

// Takes problems until the budget is spent, in whichever space makes their directions shorter.
template <class Real>
auto Trainer<Real>::plan_batch(std::vector<Job<Real>>& jobs, Cursor& next) const -> Plan {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  constexpr double kBookkeeping = 1024;
  const bool margin = options_.weighting == Weighting::margin;
  const double direction_bytes = 8.0 * (margin ? kMarginDirections : kDistanceDirections);
  const auto n_features = static_cast<double>(rows_.n_features());
  const auto n_rows = static_cast<double>(rows_.rows_held());
  const double share_held = n_rows / static_cast<double>(rows_.n_rows());
  // A quarter is left for the passes' partial sums and the targets' moments.
  const double budget = 0.75 * static_cast<double>(workers_.memory_budget());
  double in_features = rows_.allows(Space::features) ? 0 : kNever;
  double in_span = rows_.allows(Space::span) ? 0 : kNever;

  Plan plan;
  while (next.job < jobs.size()) {
    Job<Real>& job = jobs[next.job];
    const Code& code = *catalog_.codes[job.target];
    const Index begin = code.offsets[next.column], end = code.offsets[next.column + 1];
    double own_rows = 0;
    for (Index entry = begin; entry < end; ++entry) {
      own_rows += share_held * catalog_.censuses[job.target].class_rows[code.classes[entry]];
    }
    const bool new_part = plan.problems.empty() || plan.problems.back().target != job.target ||
                          !(plan.problems.back().fold == job.fold);
    const double either = kBookkeeping + 96.0 * static_cast<double>(end - begin) +
                          own_rows * (4 * sizeof(Real) + (options_.n_folds > 1 ? 4 : 0)) +
                          n_features * sizeof(Real) + (new_part ? 8 * n_rows : 0);
    in_features += either + direction_bytes * n_features;
    in_span += either + direction_bytes * 2 * own_rows + 16 * n_features;
    if (!plan.problems.empty() && std::min(in_features, in_span) > budget) break;

    plan.space = in_span < in_features ? Space::span : Space::features;
    plan.problems.push_back({job.target, job.fold, next.column});
    plan.jobs.push_back(&job);
    if (++next.column == code.n_problems()) next = {next.job + 1, 0};
  }
  return plan;
}

template <class Real>
void Trainer<Real>::run(const Plan& plan, Progress progress) {
  const std::unique_ptr<Batch<Real>> batch = rows_.open(plan.problems, plan.space);
  const auto n_problems = static_cast<int>(plan.problems.size());
  std::vector<Outcome> outcomes(n_problems);
  const Stage<Real> stage{*batch, plan.problems, outcomes, options_, workers_};

  // λ = alpha Σ var, and Σ var is 1 here. The objective is divided by the problem's weight.
  // Under a huge penalty the optimum is CDB0 shrunk by 1 / λ, and the objective moves by less than
  // its rounding. So solve at a large one, and shrink the result by the rest.
  constexpr double kLargestPenalty = sizeof(Real) == 4 ? 1e2 : 1e8, kLeastShrink = 1e-12;
  const bool margin = options_.weighting == Weighting::margin;
  std::vector<double> penalties(n_problems), shrinks(n_problems, 1);
  for (int k = 0; k < n_problems; ++k) {
    const BySide<double>& weights = batch->vectors(k).side_weights;
    const double unit = catalog_.censuses[plan.problems[k].target].weight_unit;
    const double penalty = plan.jobs[k]->alpha / unit / (weights[0] + weights[1]);
    penalties[k] = std::min(penalty, kLargestPenalty);
    if (margin) shrinks[k] = std::clamp(kLargestPenalty / penalty, kLeastShrink, 1.0);
  }
  run_lockstep(stage, *(margin ? make_margin_rule(stage, penalties) : make_distance_rule(stage)),
               [&](double share) { workers_.report(progress.at(share)); });

  Directions directions(n_problems);
  for (int k = 0; k < n_problems; ++k) {
    directions[k].swap(outcomes[k].direction);
    if (!plan.problems[k].fold.exists()) {
      plan.jobs[k]->summaries[plan.problems[k].column] = std::move(outcomes[k].summary);
    }
  }
  batch->to_features(directions, [&](int k, Vector& features) {
    if (shrinks[k] < 1) features *= shrinks[k];
    store(plan.problems[k], features, shrinks[k] * outcomes[k].bias, *plan.jobs[k]);
  });
}

// Into the caller's units. A distance-weighted line has length 1 among the standardised features.
// The intercept uses the rounded coefficients, so that a large mean cancels exactly.
template <class Real>
void Trainer<Real>::store(const Problem& problem, const Vector& features, double bias,
                          Job<Real>& job) const {
  const Scaling& scaling = *catalog_.censuses[problem.target].scaling;
  const double length =
      options_.weighting == Weighting::distance ? std::sqrt(scaling.total_variance) : 1;
  auto coef = as_array(&job.coef[problem.column * features.size()], features.size());
  coef = (length * features.array() * as_array(scaling.scale)).template cast<Real>();
  const double intercept =
      length * bias - (coef.template cast<double>() * as_array(scaling.mean)).sum();
  if (!std::isfinite(intercept)) {
    refuse("The values of X are so large or so small that the model overflows. ",
           rescaling_advice(scalar_of<Real>()));
  }
  job.intercept[problem.column] = intercept;
}

// Every sampled row meets every problem, which would cost a model of many classes more than its
// training did.
template <class Real>
LossSample Trainer<Real>::score(const Job<Real>& job, Index most_rows) {
  constexpr Index kMostScores = 1 << 27, kMostLosses = 1 << 22;
  const Code& code = *catalog_.codes[job.target];
  const Census& census = catalog_.censuses[job.target];
  const Index n_classes = code.n_classes;
  const Index n_rows =
      std::min({most_rows, kMostScores / code.n_problems(), kMostLosses / n_classes});
  const auto rows_per_class = static_cast<double>(std::max<Index>(1, n_rows / n_classes));
  const Index class_step = ceil_div(n_classes * n_classes, kMostLosses);
  const double share = job.fold.exists() ? 1.0 / job.fold.count : 1.0;

  SampleRequest request{job.target, job.fold, {}};
  request.spacing.assign(n_classes, std::numeric_limits<double>::infinity());
  for (Index label = 0; label < n_classes; label += class_step) {
    const double weight = share * census.class_weights[label];
    const bool few = std::max(weight, share * census.class_rows[label]) <= rows_per_class;
    request.spacing[label] = few ? 0 : weight / rows_per_class;
  }
  CdaModelView model;
  model.coef = dense_view(job.coef.data(), code.n_problems(), rows_.n_features());
  model.code = &code;
  model.intercept = job.intercept.data();
  return rows_.score(request, model);
}

template class Trainer<float>;
template class Trainer<double>;

}  // namespace centroda::detail
