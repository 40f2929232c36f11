#include "fit/fit_logistic.hpp"

#include <algorithm>
#include <utility>

#include "fit/trainer.hpp"
#include "matrix/typed.hpp"
#include "prepare/weight_checks.hpp"
#include "runtime/errors.hpp"
#include "solver/methods.hpp"

namespace centroda::detail {
namespace {

std::vector<double> class_factors(const LogisticTarget& target, const TargetStats& stats,
                                  bool balanced) {
  std::vector<double> factors = target.class_weights;
  factors.resize(target.n_classes, 1);
  const double mean = as_array(stats.class_weights).mean();
  for (int label = 0; balanced && label < target.n_classes; ++label) {
    factors[label] *= mean / stats.class_weights[label];
  }
  return factors;
}

void check_start(const LogisticModelView& start, Index n_outputs, Index n_features) {
  centroda::check(start.coef);
  if (start.coef.layout != Layout::row_major || start.coef.n_rows != n_outputs ||
      start.coef.n_features != n_features || start.intercept == nullptr) {
    refuse("The model to start from must have a row-major coef of ", n_outputs, " by ", n_features,
           ".");
  }
  const bool finite = with_values(start.coef, [&](auto* values) {
    return as_array(values, n_outputs * n_features).template cast<double>().allFinite();
  });
  if (!finite || !as_array(start.intercept, n_outputs).allFinite()) {
    refuse("The model to start from holds NaN or infinity.");
  }
}

// The trainer's penalty is relative to the total variance.
double relative_penalty(const LogisticOptions& options, const TargetStats& stats, double alpha) {
  const double variance = stats.scaling->total_variance;
  return options.C && variance > 0 ? 1 / (*options.C * variance) : alpha;
}

template <class Real>
LogisticFit finish(PendingModel<Real>& pending, const TargetStats& stats,
                   bool penalty_is_relative) {
  const ProblemSummary& problem = pending.summaries.front();
  return {{static_cast<Index>(stats.scaling->mean.size()), std::move(pending.coef),
           std::move(pending.intercept)},
          {std::max(1, static_cast<int>(problem.scores.size())),
           problem.stop_reason != StopReason::max_iter, stats.scaling->reported, stats.wild_rows,
           penalty_is_relative && is_swamped(stats, pending.alpha), problem.scores}};
}

}  // namespace

template <class Real>
std::vector<LogisticFit> fit_logistic_targets(Rows<Real>& rows, TargetSet& target_set,
                                              const std::vector<LogisticTarget>& targets,
                                              const LogisticPath& path,
                                              const LogisticOptions& options, Workers& workers) {
  const auto n_targets = static_cast<int>(targets.size());
  std::vector<Code> codes(n_targets);
  for (int t = 0; t < n_targets; ++t) {
    const LogisticTarget& target = targets[t];
    codes[t] = target.n_classes == 2 ? Code::one_vs_one(2) : Code{target.n_classes, {0}, {}, {}};
    target_set.targets.push_back({target.labels, target.n_classes, target.weights});
    target_set.codes.push_back(&codes[t]);
    if (!path.starts.empty())
      check_start(path.starts.at(t), target_set.n_outputs(t), rows.n_features());
  }
  target_set.stats.resize(n_targets);
  Preparation preparation{options.standardize, !options.C};
  if (options.C && options.standardize == Standardize::automatic)
    preparation.standardize = Standardize::never;
  const Descent descent{options.max_iter, options.tol, false,
                        preparation.standardize == Standardize::never};
  const std::vector<double> alphas = path.alphas.empty() ? std::vector{options.alpha} : path.alphas;
  const auto n_alphas = static_cast<Index>(alphas.size());

  std::vector<LogisticFit> fits(n_targets * n_alphas);
  const auto model_for = [&](int target, Index step) {
    PendingModel<Real> pending{
        target, {}, relative_penalty(options, target_set.stats[target], alphas[step])};
    pending.start_is_binding = step == 0 && !path.starts.empty();
    if (pending.start_is_binding) pending.start = path.starts[target];
    if (step > 0) pending.start = fits[target * n_alphas + step - 1].model;
    return pending;
  };
  const Index wave = targets_at_once(rows, workers);
  double n_done = 0;
  for (int first = 0, end = 0; first < n_targets; first = end) {
    end = static_cast<int>(std::min<Index>(first + wave, n_targets));
    std::vector<TargetStats> stats = rows.survey(first, end - first, preparation);
    for (int t = first; t < end; ++t) {
      target_set.stats[t] = std::move(stats[t - first]);
      target_set.stats[t].class_factors =
          class_factors(targets[t], target_set.stats[t], options.balanced);
    }
    for (Index step = 0; step < n_alphas; ++step) {
      for (const bool softmax : {false, true}) {
        std::vector<PendingModel<Real>> pending_models;
        for (int t = first; t < end; ++t) {
          if (target_set.is_softmax(t) == softmax) pending_models.push_back(model_for(t, step));
        }
        const double before =
            std::exchange(n_done, n_done + static_cast<double>(pending_models.size()));
        const auto n_fits = static_cast<double>(fits.size());
        Trainer<Real>(rows, target_set,
                      softmax ? softmax_method<Real>(descent) : margin_method<Real>(descent),
                      workers)
            .train_each(std::move(pending_models), {before / n_fits, n_done / n_fits},
                        [&](PendingModel<Real>& pending) {
                          fits[pending.target * n_alphas + step] =
                              finish(pending, target_set.stats[pending.target], !options.C);
                        });
      }
    }
    for (int t = first; t < end; ++t) target_set.stats[t] = {};
  }
  workers.report(1);
  return fits;
}

template std::vector<LogisticFit> fit_logistic_targets(Rows<float>&, TargetSet&,
                                                       const std::vector<LogisticTarget>&,
                                                       const LogisticPath&, const LogisticOptions&,
                                                       Workers&);
template std::vector<LogisticFit> fit_logistic_targets(Rows<double>&, TargetSet&,
                                                       const std::vector<LogisticTarget>&,
                                                       const LogisticPath&, const LogisticOptions&,
                                                       Workers&);

}  // namespace centroda::detail
