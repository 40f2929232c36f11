#include "cda/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "cda/lockstep.hpp"
#include "data/passes.hpp"
#include "data/typed.hpp"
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
    const Index n_problems = catalog_.n_outputs(job.target);
    allocate(job.coef, n_problems * rows_.n_features(), workers_);
    job.intercept.resize(n_problems);
    if (!job.fold.exists()) job.summaries.resize(n_problems);
    total += static_cast<double>(n_problems);
  }
  const Index budget = workers_.memory_budget() - prepare(jobs);
  for (Cursor next; next.job < jobs.size();) {
    const Plan plan = plan_batch(jobs, budget, next);
    const double before = std::exchange(done, done + static_cast<double>(plan.problems.size()));
    run(plan, progress.part(before / total, done / total));
  }
}

// Noise of variance ε in the projections raises a penalised objective J by about h ε ‖w‖² / 2, where
// h <= 1/4 is the loss's curvature. Since λ ‖w‖² / 2 <= J, that is at most a share ε / 4λ of it.
template <class Real>
Index Trainer<Real>::prepare(const std::vector<Job<Real>>& jobs) {
  constexpr int kFewRotations = 5;
  constexpr double kUnnoticedInACut = 1e-9, kLeastTol = 1e-5;
  const Needs& needs = method_.needs;
  if (needs.max_iter < kFewRotations) return 0;
  Wishes wishes{kUnnoticedInACut, needs.has_penalty()};
  std::vector<int> targets;
  for (const Job<Real>& job : jobs) {
    if (targets.empty() || targets.back() != job.target) targets.push_back(job.target);
    if (!needs.has_penalty()) continue;
    const double lambda = job.alpha / as_array(catalog_.censuses[job.target].class_weights).sum();
    wishes.noise = std::min(wishes.noise, needs.tol < kLeastTol ? 0 : 4 * lambda * needs.tol);
  }
  return rows_.prepare(targets, wishes);
}

template <class Real>
Footprint Trainer<Real>::footprint(const Job<Real>& job, Index column) const {
  const Needs& needs = method_.needs;
  const std::vector<double>& class_rows = catalog_.censuses[job.target].class_rows;
  Footprint output{0, 1, false, needs.loss, needs.directions, needs.row_bytes};
  if (catalog_.is_softmax(job.target)) {
    output.n_rows = as_array(class_rows).sum();
    return output;
  }
  const Code& code = *catalog_.codes[job.target];
  output.n_classes = static_cast<double>(code.offsets[column + 1] - code.offsets[column]);
  for (Index entry = code.offsets[column]; entry < code.offsets[column + 1]; ++entry) {
    output.n_rows += class_rows[code.classes[entry]];
  }
  return output;
}

// Takes problems until the budget is spent, in whichever space makes their directions shorter.
template <class Real>
auto Trainer<Real>::plan_batch(std::vector<Job<Real>>& jobs, Index bytes, Cursor& next) const -> Plan {
  constexpr double kWorthOfAStart = 3;
  // A quarter is left for the passes' partial sums and the targets' moments.
  const double budget = 0.75 * static_cast<double>(bytes);
  double in_features = 0, in_span = 0;

  Plan plan;
  while (next.job < jobs.size()) {
    Job<Real>& job = jobs[next.job];
    const Index n_columns = catalog_.n_outputs(job.target);
    const int n_outputs = catalog_.is_softmax(job.target) ? static_cast<int>(n_columns) : 1;
    Footprint output = footprint(job, next.column);
    output.new_part =
        n_outputs == 1 && (plan.problems.empty() || plan.problems.back().target != job.target ||
                           !(plan.problems.back().fold == job.fold));
    const double handicap = job.start_is_binding ? std::numeric_limits<double>::infinity()
                            : job.start          ? kWorthOfAStart
                                                 : 1;
    in_features += n_outputs * rows_.bytes_for(output, Space::features);
    in_span += n_outputs * handicap * rows_.bytes_for(output, Space::span);
    if (!plan.problems.empty() && std::min(in_features, in_span) > budget) break;

    plan.space = in_span < in_features ? Space::span : Space::features;
    for (int k = 0; k < n_outputs; ++k) {
      plan.problems.push_back({job.target, job.fold, next.column++, n_outputs});
      plan.jobs.push_back(&job);
    }
    if (next.column == n_columns) next = {next.job + 1, 0};
  }
  return plan;
}

template <class Real>
void Trainer<Real>::run(const Plan& plan, Progress progress) {
  const std::unique_ptr<Batch<Real>> batch =
      rows_.open(plan.problems, plan.space, method_.needs.loss);
  const auto n_outputs = static_cast<int>(plan.problems.size());
  std::vector<Outcome> outcomes(n_outputs);
  std::vector<double> alphas(n_outputs);
  for (int k = 0; k < n_outputs; ++k) {
    const Job<Real>& job = *plan.jobs[k];
    alphas[k] = job.alpha;
    if (job.start && plan.space == Space::features) load(plan.problems[k], *job.start, outcomes[k]);
  }
  const Stage<Real> stage{*batch, plan.space, plan.problems, alphas, outcomes, catalog_, workers_};
  run_lockstep(stage, *method_.make_rule(stage), method_.needs.max_iter,
               [&](double share) { workers_.report(progress.at(share)); });

  Directions directions(n_outputs);
  for (int k = 0; k < n_outputs; ++k) {
    directions[k].swap(outcomes[k].direction);
    if (!plan.problems[k].fold.exists()) {
      plan.jobs[k]->summaries[plan.problems[k].column] = std::move(outcomes[k].summary);
    }
  }
  batch->to_features(directions, [&](int k, Vector& features) {
    store(plan.problems[k], features, outcomes[k], *plan.jobs[k]);
  });
}

// From the caller's units. A feature that is now constant passes its weight to the bias.
template <class Real>
void Trainer<Real>::load(const Problem& problem, const LogisticModelView& start,
                         Outcome& outcome) const {
  const Scaling& scaling = *catalog_.censuses[problem.target].scaling;
  const Index n_features = rows_.n_features();
  const Eigen::ArrayXd coef = with_values(start.coef, [&](auto* values) -> Eigen::ArrayXd {
    return as_array(values + problem.column * n_features, n_features).template cast<double>();
  });
  outcome.direction = (as_array(scaling.scale) > 0).select(coef / as_array(scaling.scale), 0);
  outcome.bias = start.intercept[problem.column] + (coef * as_array(scaling.mean)).sum();
}

// Into the caller's units. The intercept uses the rounded coefficients, so that a large mean
// cancels exactly.
template <class Real>
void Trainer<Real>::store(const Problem& problem, const Vector& features, const Outcome& outcome,
                          Job<Real>& job) const {
  const Scaling& scaling = *catalog_.censuses[problem.target].scaling;
  auto coef = as_array(&job.coef[problem.column * features.size()], features.size());
  coef = (outcome.gain * features.array() * as_array(scaling.scale)).template cast<Real>();
  const double intercept =
      outcome.bias - (coef.template cast<double>() * as_array(scaling.mean)).sum();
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
