#include <algorithm>
#include <cmath>

#include "fit/stages.hpp"
#include "matrix/typed.hpp"
#include "runtime/errors.hpp"
#include "simd/dispatch.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// A model of zeros, which is already that of a constant label. It is filled in pieces, since
// touching gigabytes takes long enough for a Ctrl-C.
void allocate(Fitting& fitting, Job& job, int worker) {
  const TargetStats& stats = fitting.backend.targets[job.target];
  const Index n_outputs = stats.n_outputs(), size = n_outputs * fitting.backend.shape.n_features;
  with_real(fitting.backend.shape.scalar, [&](auto real) {
    auto& coef = job.lines.coef.emplace<std::vector<decltype(real)>>();
    coef.reserve(size);
    prefer_huge_pages(coef.data(), size * Index{sizeof real});
    for (Index done = 0; done < size;) {
      coef.resize(done = std::min(size, done + (1 << 22)));
      if (worker == 0) fitting.workers.poll();
    }
  });
  job.lines.n_features = fitting.backend.shape.n_features;
  job.lines.intercept.resize(n_outputs);
  if (!job.fold.exists()) job.problems.resize(n_outputs / stats.outputs_per_problem());
  if (stats.scaling) return;
  job.lines.intercept[0] = (stats.class_rows[1] > 0 ? 1 : -1) * threshold::kCertainLogOdds;
  job.problems[0].stop_reason = StopReason::converged;
}

// From the caller's units. A feature that is now constant passes its weight to the bias.
void load(const LogisticModelView& start, Index column, const Scaling& scaling, Outcome& outcome) {
  const Index width = start.coef.n_features;
  Vector& direction = outcome.direction;
  direction.resize(width);
  with_values(start.coef,
              [&](auto* all) { std::copy_n(all + column * width, width, direction.data()); });
  outcome.bias = start.intercept[column] + (direction.array() * as_array(scaling.mean)).sum();
  direction = (as_array(scaling.scale) > 0).select(direction.array() / as_array(scaling.scale), 0);
}

// The caller's start also has rows for the classes of weight 0.
Index row_of_start(const Fitting& fitting, const Job& job, Index n_rows, Index column) {
  if (n_rows == fitting.backend.targets[job.target].n_outputs()) return column;
  return weighted_classes(fitting.task_of(job.target))[column];
}

// Into the caller's units. The intercept uses the rounded coefficients, so that a large mean
// cancels exactly.
template <class Real>
void store(const Vector& features, const Outcome& outcome, const Scaling& scaling, Real* out,
           double& intercept) {
  intercept = outcome.bias - simd::vector_kernels<Real>().narrow(
                                 features.data(), outcome.gain, scaling.scale.data(),
                                 scaling.mean.data(), features.size(), out);
  if (!std::isfinite(intercept)) {
    refuse("The values of X are so large or so small that the model overflows. ",
           rescaling_advice(scalar_of<Real>()));
  }
}

void solve_batch(Fitting& fitting, const JobBatch& plan, Progress progress) {
  Workers& workers = fitting.workers;
  const Budget::Hold memory = workers.budget.hold(Use::batch, static_cast<Index>(plan.bytes));
  const auto n_outputs = static_cast<int>(plan.outputs.size());
  std::vector<Outcome> outcomes(n_outputs);
  std::vector<Strength> strengths(n_outputs);
  const Problems context{plan.outputs, strengths, outcomes, fitting.backend, workers};
  for (int k = 0; k < n_outputs; ++k) {
    Job& job = *plan.jobs[k];
    const Index column = plan.outputs[k].column;
    strengths[k] = job.strength;
    if (column == 0) outcomes[k].trail = std::move(job.trail);
    if (plan.route.is_precise) {
      load(job.lines, column, *context.stats(k).scaling, outcomes[k]);
      if (auto past = job.stalled.extract(column)) outcomes[k].summary = std::move(past.mapped());
    } else if (job.start && plan.route.space == Space::features) {
      load(*job.start, row_of_start(fitting, job, job.start->coef.n_rows, column),
           *context.stats(k).scaling, outcomes[k]);
    }
  }
  const Report report = [&](double share) { workers.report(progress.at(share)); };
  std::unique_ptr<Batch> batch;
  if (plan.route.is_swept) {
    const auto rows = fitting.backend.open_sweeps(plan.outputs[0].target, plan.route, 0);
    fitting.recipe.method.run_sweeps(context, *rows, report);
  } else {
    batch = fitting.backend.open(plan.outputs, plan.route);
    run_lockstep({context, *batch}, fitting.recipe.method, report);
  }

  // A kernel's values are themselves rounded, so more digits would show nothing more.
  const bool can_go_on = (!batch || batch->is_rounded()) && !fitting.backend.shape.is_kernel;
  Directions directions(n_outputs);
  for (int k = 0; k < n_outputs; ++k) {
    Job& job = *plan.jobs[k];
    directions[k].swap(outcomes[k].direction);
    if (outcomes[k].trail) job.trail = std::move(outcomes[k].trail);
    if (can_go_on && outcomes[k].met_rounding &&
        outcomes[k].iteration() <= fitting.recipe.method.max_iter) {
      job.stalled[plan.outputs[k].column] = std::move(outcomes[k].summary);
      continue;
    }
    job.objective += outcomes[k].objective;
    job.gap += outcomes[k].gap;
    const auto column = static_cast<std::size_t>(plan.outputs[k].column);
    if (column < job.problems.size()) job.problems[column] = std::move(outcomes[k].summary);
  }
  const VectorSink keep = [&](int k, Vector& features) {
    const Index column = plan.outputs[k].column;
    Lines& lines = plan.jobs[k]->lines;
    std::visit(
        [&](auto& coef) {
          store(features, outcomes[k], *context.stats(k).scaling, &coef[column * features.size()],
                lines.intercept[column]);
        },
        lines.coef);
  };
  if (batch) return batch->to_features(directions, keep);
  for (int k = 0; k < n_outputs; ++k) keep(k, directions[k]);
}

}  // namespace

void solve(Fitting& fitting, std::vector<Job> jobs, Progress progress, const JobSink& done) {
  const Shape& shape = fitting.backend.shape;
  Budget& budget = fitting.workers.budget;
  for (std::size_t begin = 0, end = 0; begin < jobs.size(); begin = end) {
    Index bytes = 0;
    for (; end < jobs.size(); ++end) {
      const Index more = fitting.backend.targets[jobs[end].target].n_outputs() * shape.n_features *
                         shape.real_bytes();
      if (end > begin && bytes + more > budget.offer(Use::models)) break;
      bytes += more;
    }
    const Budget::Hold memory = budget.hold(Use::models, bytes);
    fitting.workers.parallel_for(static_cast<Index>(end - begin), [&](Index index, int worker) {
      allocate(fitting, jobs[begin + index], worker);
    });
    const Progress part = progress.part(begin, end, jobs.size());
    for (const bool is_precise : {false, true}) {
      const std::vector<JobBatch> batches =
          plan_batches(fitting, &jobs[begin], jobs.data() + end, is_precise);
      for (std::size_t index = 0; index < batches.size(); ++index) {
        solve_batch(fitting, batches[index],
                    is_precise ? part.part(1, 1, 1) : part.part(index, index + 1, batches.size()));
      }
    }
    for (std::size_t index = begin; index < end; ++index) {
      Job job = std::move(jobs[index]);
      done(job);
      fitting.workers.poll();
    }
  }
}

}  // namespace centroda::detail
