#include "fit/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "matrix/typed.hpp"
#include "passes/passes.hpp"
#include "runtime/errors.hpp"
#include "solver/lockstep.hpp"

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
void Trainer<Real>::train_each(std::vector<PendingModel<Real>> pending_models, Progress progress,
                               const std::function<void(PendingModel<Real>&)>& done) {
  const auto n_models = static_cast<double>(pending_models.size());
  for (std::size_t begin = 0, end = 0; begin < pending_models.size(); begin = end) {
    std::vector<PendingModel<Real>> some;
    for (Index bytes = 0; end < pending_models.size(); ++end) {
      bytes += model_bytes(pending_models[end].target);
      if (!some.empty() && bytes > workers_.memory_budget() / 8) break;
      some.push_back(std::move(pending_models[end]));
    }
    train(some, progress.part(static_cast<double>(begin) / n_models,
                              static_cast<double>(end) / n_models));
    for (PendingModel<Real>& pending : some) {
      done(pending);
      workers_.poll();
    }
  }
}

template <class Real>
void Trainer<Real>::train(std::vector<PendingModel<Real>>& pending_models, Progress progress) {
  double total = 0, done = 0;
  for (PendingModel<Real>& pending : pending_models) {
    const Index n_problems = target_set_.n_outputs(pending.target);
    allocate(pending.coef, n_problems * rows_.n_features(), workers_);
    pending.intercept.resize(n_problems);
    if (!pending.fold.exists()) pending.summaries.resize(n_problems);
    total += static_cast<double>(n_problems);
  }
  const Index budget = workers_.memory_budget() - prepare(pending_models);
  for (Cursor next; next.pending < pending_models.size();) {
    const BatchPlan plan = plan_batch(pending_models, budget, next);
    const double before = std::exchange(done, done + static_cast<double>(plan.problems.size()));
    run(plan, progress.part(before / total, done / total));
  }
}

// Noise of variance ε in the projections raises a penalised objective J by about h ε ‖w‖² / 2,
// where h <= 1/4 is the loss's curvature. Since λ ‖w‖² / 2 <= J, that is at most a share ε / 4λ of
// it.
template <class Real>
Index Trainer<Real>::prepare(const std::vector<PendingModel<Real>>& pending_models) {
  constexpr int kFewRotations = 5;
  constexpr double kUnnoticedInACut = 1e-9, kLeastTol = 1e-5;
  const Needs& needs = method_.needs;
  if (needs.max_iter < kFewRotations) return 0;
  Wishes wishes{kUnnoticedInACut, needs.has_penalty()};
  std::vector<int> targets;
  for (const PendingModel<Real>& pending : pending_models) {
    if (targets.empty() || targets.back() != pending.target) targets.push_back(pending.target);
    if (!needs.has_penalty()) continue;
    const double lambda =
        pending.alpha / as_array(target_set_.stats[pending.target].class_weights).sum();
    wishes.noise = std::min(wishes.noise, needs.tol < kLeastTol ? 0 : 4 * lambda * needs.tol);
  }
  return rows_.prepare(targets, wishes);
}

template <class Real>
Footprint Trainer<Real>::footprint(const PendingModel<Real>& pending, Index column) const {
  const Needs& needs = method_.needs;
  const std::vector<double>& class_rows = target_set_.stats[pending.target].class_rows;
  Footprint output{0, 1, false, needs.loss, needs.directions, needs.row_bytes};
  if (target_set_.is_softmax(pending.target)) {
    output.n_rows = as_array(class_rows).sum();
    return output;
  }
  const Code& code = *target_set_.codes[pending.target];
  output.n_classes = static_cast<double>(code.offsets[column + 1] - code.offsets[column]);
  for (Index entry = code.offsets[column]; entry < code.offsets[column + 1]; ++entry) {
    output.n_rows += class_rows[code.classes[entry]];
  }
  return output;
}

// Takes problems until the budget is spent, in whichever space makes their directions shorter.
template <class Real>
auto Trainer<Real>::plan_batch(std::vector<PendingModel<Real>>& pending_models, Index bytes,
                               Cursor& next) const -> BatchPlan {
  constexpr double kWorthOfAStart = 3;
  // A quarter is left for the passes' partial sums and the targets' moments.
  const double budget = 0.75 * static_cast<double>(bytes);
  double in_features = 0, in_span = 0;

  BatchPlan plan;
  while (next.pending < pending_models.size()) {
    PendingModel<Real>& pending = pending_models[next.pending];
    const Index n_columns = target_set_.n_outputs(pending.target);
    const int n_outputs = target_set_.is_softmax(pending.target) ? static_cast<int>(n_columns) : 1;
    Footprint output = footprint(pending, next.column);
    output.new_part =
        n_outputs == 1 && (plan.problems.empty() || plan.problems.back().target != pending.target ||
                           !(plan.problems.back().fold == pending.fold));
    const double handicap = pending.start_is_binding ? std::numeric_limits<double>::infinity()
                            : pending.start          ? kWorthOfAStart
                                                     : 1;
    in_features += n_outputs * rows_.bytes_for(output, Space::features);
    in_span += n_outputs * handicap * rows_.bytes_for(output, Space::span);
    if (!plan.problems.empty() && std::min(in_features, in_span) > budget) break;

    plan.space = in_span < in_features ? Space::span : Space::features;
    for (int k = 0; k < n_outputs; ++k) {
      plan.problems.push_back({pending.target, pending.fold, next.column++, n_outputs});
      plan.pending_models.push_back(&pending);
    }
    if (next.column == n_columns) next = {next.pending + 1, 0};
  }
  return plan;
}

template <class Real>
void Trainer<Real>::run(const BatchPlan& plan, Progress progress) {
  const std::unique_ptr<Batch<Real>> batch =
      rows_.open(plan.problems, plan.space, method_.needs.loss);
  const auto n_outputs = static_cast<int>(plan.problems.size());
  std::vector<Outcome> outcomes(n_outputs);
  std::vector<double> alphas(n_outputs);
  for (int k = 0; k < n_outputs; ++k) {
    const PendingModel<Real>& pending = *plan.pending_models[k];
    alphas[k] = pending.alpha;
    if (pending.start && plan.space == Space::features)
      load(plan.problems[k], *pending.start, outcomes[k]);
  }
  const RuleContext<Real> context{*batch,   plan.space,  plan.problems, alphas,
                                  outcomes, target_set_, workers_};
  run_lockstep(context, *method_.make_rule(context), method_.needs.max_iter,
               [&](double share) { workers_.report(progress.at(share)); });

  Directions directions(n_outputs);
  for (int k = 0; k < n_outputs; ++k) {
    directions[k].swap(outcomes[k].direction);
    if (!plan.problems[k].fold.exists()) {
      plan.pending_models[k]->summaries[plan.problems[k].column] = std::move(outcomes[k].summary);
    }
  }
  batch->to_features(directions, [&](int k, Vector& features) {
    store(plan.problems[k], features, outcomes[k], *plan.pending_models[k]);
  });
}

// From the caller's units. A feature that is now constant passes its weight to the bias.
template <class Real>
void Trainer<Real>::load(const Problem& problem, const LogisticModelView& start,
                         Outcome& outcome) const {
  const Scaling& scaling = *target_set_.stats[problem.target].scaling;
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
                          PendingModel<Real>& pending) const {
  const Scaling& scaling = *target_set_.stats[problem.target].scaling;
  auto coef = as_array(&pending.coef[problem.column * features.size()], features.size());
  coef = (outcome.gain * features.array() * as_array(scaling.scale)).template cast<Real>();
  const double intercept =
      outcome.bias - (coef.template cast<double>() * as_array(scaling.mean)).sum();
  if (!std::isfinite(intercept)) {
    refuse("The values of X are so large or so small that the model overflows. ",
           rescaling_advice(scalar_of<Real>()));
  }
  pending.intercept[problem.column] = intercept;
}

// Every sampled row meets every problem, which would cost a model of many classes more than its
// training did.
template <class Real>
LossSample Trainer<Real>::score(const PendingModel<Real>& pending, Index most_rows) {
  constexpr Index kMostScores = 1 << 27, kMostLosses = 1 << 22;
  const Code& code = *target_set_.codes[pending.target];
  const TargetStats& stats = target_set_.stats[pending.target];
  const Index n_classes = code.n_classes;
  const Index n_rows =
      std::min({most_rows, kMostScores / code.n_problems(), kMostLosses / n_classes});
  const auto rows_per_class = static_cast<double>(std::max<Index>(1, n_rows / n_classes));
  const Index class_step = ceil_div(n_classes * n_classes, kMostLosses);
  const double share = pending.fold.exists() ? 1.0 / pending.fold.count : 1.0;

  SampleRequest request{pending.target, pending.fold, {}};
  request.spacing.assign(n_classes, std::numeric_limits<double>::infinity());
  for (Index label = 0; label < n_classes; label += class_step) {
    const double weight = share * stats.class_weights[label];
    const bool few = std::max(weight, share * stats.class_rows[label]) <= rows_per_class;
    request.spacing[label] = few ? 0 : weight / rows_per_class;
  }
  CdaModelView model;
  model.coef = dense_view(pending.coef.data(), code.n_problems(), rows_.n_features());
  model.code = &code;
  model.intercept = pending.intercept.data();
  return rows_.score(request, model);
}

template class Trainer<float>;
template class Trainer<double>;

}  // namespace centroda::detail
