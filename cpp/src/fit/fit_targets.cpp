#include "fit/fit_targets.hpp"

#include <algorithm>
#include <utility>

#include "fit/alpha_search.hpp"
#include "fit/calibration.hpp"
#include "fit/trainer.hpp"
#include "prepare/weight_checks.hpp"

namespace centroda::detail {
namespace {

// A link has two numbers to fit, so this many rows are plenty.
constexpr Index kCalibrationRows = 2048;

// A model does better on its training rows than on new ones, unless the classes have many rows for
// each feature. Small classes count most, so their sizes are averaged harmonically.
bool training_rows_mislead(const TargetStats& stats, const Needs& needs) {
  const auto n_features = (as_array(stats.scaling->scale) > 0).count();
  const double rows = 1 / as_array(stats.class_rows).inverse().mean();
  return rows < needs.rows_per_feature * static_cast<double>(n_features);
}

// Fifths of the rows, which leave a model nearly as good as the real one, and only as many of them
// as it takes to hold out a few hundred rows.
std::vector<Fold> calibration_folds(const TargetStats& stats, Index most_ranks) {
  constexpr double kEnoughRows = 250, kManyCopies = 6;
  // Where the same few rows recur, new rows will be those too.
  const double largest = as_array(stats.class_rows).maxCoeff();
  if (largest >= kManyCopies * static_cast<double>(most_ranks)) return {};
  const auto count = static_cast<int>(std::min<Index>(5, most_ranks));
  const double rows_in_each = as_array(stats.class_rows).sum() / count;
  std::vector<Fold> folds;
  for (int index = 0; index < count && index * rows_in_each < kEnoughRows; ++index) {
    folds.push_back({index, count});
  }
  return folds;
}

template <class Real>
CdaFit finish(PendingModel<Real>& pending, const LossSample& sample, const TargetStats& stats,
              const Needs& needs) {
  const std::size_t n_classes = stats.class_weights.size();
  Link link = fit_link(sample, stats);
  CdaFit fit;
  fit.model.temperature = link.temperature;
  fit.model.tail = link.tail;
  fit.model.lean = std::move(link.lean);
  fit.model.n_features = static_cast<Index>(stats.scaling->mean.size());
  fit.model.coef = std::move(pending.coef);
  fit.model.intercept = std::move(pending.intercept);
  fit.model.priors.assign(n_classes, 1.0 / static_cast<double>(n_classes));

  CdaSummary& summary = fit.summary;
  summary.problems = std::move(pending.summaries);
  const double total = as_array(stats.class_weights).sum();
  for (const double weight : stats.class_weights) summary.class_shares.push_back(weight / total);
  summary.feature_scales = stats.scaling->reported;
  summary.wild_rows = stats.wild_rows;
  summary.class_costs_cancelled = holds_class_costs(stats);
  if (needs.has_penalty()) {
    summary.alpha = pending.alpha;
    summary.penalty_swamps_weights = is_swamped(stats, pending.alpha);
  }
  return fit;
}

// The folds on which each of the targets [first, first + count) is calibrated. With `rank_all`,
// those that need none have their rows ranked too.
template <class Real>
std::vector<std::vector<Fold>> plan_calibration(Rows<Real>& rows, const TargetSet& target_set,
                                                int first, int count, const Needs& needs,
                                                bool rank_all) {
  const auto misled = [&](int target) {
    return training_rows_mislead(target_set.stats[target], needs);
  };
  std::vector<int> ranked;
  for (int target = first; target < first + count; ++target) {
    if (rank_all || misled(target)) ranked.push_back(target);
  }
  std::vector<std::vector<Fold>> folds(count);
  if (ranked.empty()) return folds;
  const std::vector<Index> most = rows.rank_rows(ranked);
  for (std::size_t slot = 0; slot < ranked.size(); ++slot) {
    const int target = ranked[slot];
    if (!misled(target) || most[slot] == 0) continue;
    folds[target - first] = calibration_folds(target_set.stats[target], most[slot]);
  }
  return folds;
}

}  // namespace

template <class Real>
std::vector<CdaFit> fit_targets(Rows<Real>& rows, TargetSet& target_set, std::vector<Code> codes,
                                const CdaOptions& options, Workers& workers,
                                Calibration calibration) {
  const auto n_targets = static_cast<int>(codes.size());
  for (const Code& code : codes) target_set.codes.push_back(&code);
  target_set.stats.resize(n_targets);
  target_set.seed = options.seed;
  Trainer<Real> trainer(rows, target_set, method_of<Real>(options), workers);
  const bool calibrate = calibration == Calibration::fitted;
  Needs needs = needs_of(options);
  if (!calibrate) needs.rows_per_feature = 0;  // so no folds are held out
  const bool search = needs.has_penalty() && !options.alpha;
  const double searching = search ? 0.85 : 0;  // of the time

  const Index wave = targets_at_once(rows, workers);
  std::vector<CdaFit> fits;
  for (int first = 0, count = 0; first < n_targets; first += count) {
    count = static_cast<int>(std::min<Index>(wave, n_targets - first));
    const Progress progress =
        Progress{}.part(1.0 * first / n_targets, 1.0 * (first + count) / n_targets);
    std::vector<TargetStats> stats =
        rows.survey(first, count, {options.standardize, options.leave_out_wild_rows});
    std::move(stats.begin(), stats.end(), target_set.stats.begin() + first);
    const auto folds = plan_calibration(rows, target_set, first, count, needs, search);
    const std::vector<double> alphas =
        search ? choose_alphas(trainer, first, count, progress.part(0, searching))
               : std::vector<double>(count, options.alpha.value_or(0));

    // A target's folds come just before its real model.
    std::vector<PendingModel<Real>> pending_models;
    for (int i = 0; i < count; ++i) {
      for (const Fold fold : folds[i]) pending_models.push_back({first + i, fold, alphas[i]});
      pending_models.push_back({first + i, {}, alphas[i]});
    }
    LossSample sample;
    trainer.train_each(
        std::move(pending_models), progress.part(searching, 1), [&](PendingModel<Real>& pending) {
          if (calibrate && (pending.fold.exists() || sample.labels.empty())) {
            sample.append(trainer.score(pending, kCalibrationRows));
          }
          if (pending.fold.exists()) return;
          fits.push_back(
              finish(pending, std::exchange(sample, {}), target_set.stats[pending.target], needs));
          fits.back().model.code = std::move(codes[pending.target]);
          target_set.stats[pending.target] = {};
        });
  }
  workers.report(1);
  return fits;
}

template std::vector<CdaFit> fit_targets(Rows<float>&, TargetSet&, std::vector<Code>,
                                         const CdaOptions&, Workers&, Calibration);
template std::vector<CdaFit> fit_targets(Rows<double>&, TargetSet&, std::vector<Code>,
                                         const CdaOptions&, Workers&, Calibration);

}  // namespace centroda::detail
