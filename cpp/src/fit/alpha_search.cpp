// The one search for alpha. It trains every alpha on the caller's splits, or else without each of
// a few folds, and a scorer judges each model on the rows that were left out.

#include <algorithm>
#include <cmath>
#include <limits>

#include "fit/calibration.hpp"
#include "fit/stages.hpp"
#include "runtime/errors.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

struct Score {
  double value = 0;   // higher is better
  double errors = 0;  // 0 from a scorer that does not count errors
};

using Scorer = Score (*)(Fitting&, Job&);

// CDA's: minus the class-balanced Brier score, which is far less noisy than accuracy on small
// folds.
Score brier_score(Fitting& fitting, Job& job) {
  const Errors errors = errors_of(sample_losses(fitting, job, threshold::kSearchRows),
                                  fitting.backend.targets[job.target]);
  return {-errors.brier, errors.count};
}

// Logistic regression's: minus the mean log-loss, under the class and sample weights.
Score log_loss_score(Fitting& fitting, Job& job) {
  const auto [sums, weights] = fitting.backend.log_losses(job.target, job.lines);
  const std::vector<double> factors = weights_of_classes(fitting.task_of(job.target));
  double loss = 0, total = 0;
  for (std::size_t label = 0; label < sums.size(); ++label) {
    if (weights[label] == 0) continue;
    const double factor = fitting.recipe.balances_classes ? 1 / weights[label] : factors[label];
    loss += factor * sums[label];
    total += factor * weights[label];
  }
  return {-loss / total};
}

Score callers_score(Fitting& fitting, Job& job) {
  const auto [task, split] = fitting.selected[job.target];
  return {fitting.request.tasks[task].scorer(task, split, job.step, finish(fitting, job, {}))};
}

// The scores of one alpha on one split, which are one for each label of a table.
struct Tally {
  Score sum;
  int count = 0;
};

// A split that the scorer could never judge is left out, and a tie goes to the larger alpha.
SearchResult choose(const std::vector<double>& alphas, const std::vector<Tally>& tallies) {
  const std::size_t n_splits = tallies.size() / alphas.size();
  SearchResult result;
  for (const Tally& tally : tallies) {
    result.scores.push_back(tally.count > 0 ? tally.sum.value / tally.count
                                            : std::numeric_limits<double>::quiet_NaN());
  }
  std::vector<Score> sums(alphas.size());
  bool any_judged = false;
  for (std::size_t split = 0; split < n_splits; ++split) {
    bool judged = false;
    for (std::size_t step = 0; step < alphas.size(); ++step) {
      judged |= tallies[step * n_splits + split].count > 0;
    }
    for (std::size_t step = 0; judged && step < alphas.size(); ++step) {
      sums[step].value += result.scores[step * n_splits + split];
      sums[step].errors += tallies[step * n_splits + split].sum.errors;
    }
    any_judged |= judged;
  }
  double fewest = sums[0].errors, best = -std::numeric_limits<double>::infinity();
  for (const Score& sum : sums) fewest = std::min(fewest, sum.errors);
  const auto reaches = [&](const Score& sum, double value) {
    const double by_chance = std::sqrt(2 * threshold::kSurprise * sum.errors);
    return sum.errors - by_chance <= threshold::kMostErrors * fewest && sum.value >= value;
  };
  for (const Score& sum : sums) best = reaches(sum, best) ? sum.value : best;
  for (std::size_t step = 0; any_judged && step < alphas.size(); ++step) {
    result.alpha = alphas[step];
    if (reaches(sums[step], best - threshold::kTiedScores * std::abs(best))) return result;
  }
  refuse(
      "The scores were NaN, so no alpha can be chosen. Pass a cv whose test rows hold what the "
      "scorer needs, such as both classes.");
}

}  // namespace

std::vector<SearchResult> search_alphas(Fitting& fitting, Progress progress) {
  const std::vector<Task>& tasks = fitting.request.tasks;
  const std::vector<double>& alphas = fitting.recipe.alphas;
  const bool on_folds = tasks[0].splits.empty();
  const Scorer scorer = on_folds ? brier_score : tasks[0].scorer ? callers_score : log_loss_score;

  // For each search, alphas by splits. Labels of a table share a split's weights, so it goes whole.
  std::vector<std::vector<Tally>> tallies(fitting.request.is_table ? 1 : tasks.size());
  Plan plan{{}, [&](int) { return alphas; }, true};
  for (int task = 0; task < static_cast<int>(tasks.size()); ++task) {
    const auto n_splits = static_cast<int>(tasks[task].splits.size());
    tallies[task % tallies.size()].resize(alphas.size() *
                                          (on_folds ? threshold::kSearchFolds : n_splits));
    for (int split = on_folds ? -1 : 0; split < n_splits; ++split)
      plan.training_sets.push_back({task, split});
  }
  std::stable_sort(plan.training_sets.begin(), plan.training_sets.end(),
                   [](Selection a, Selection b) { return a.split < b.split; });
  train(fitting, plan, progress, [&](Job& job) {
    const auto [task, split] = fitting.selected[job.target];
    std::vector<Tally>& own = tallies[task % tallies.size()];
    Tally& tally = own[own.size() / alphas.size() * job.step + (on_folds ? job.fold.index : split)];
    const Score score = scorer(fitting, job);
    if (std::isnan(score.value)) return;
    tally = {{tally.sum.value + score.value, score.errors}, tally.count + 1};
  });

  std::vector<SearchResult> results(tallies.size());
  for (std::size_t k = 0; k < tallies.size(); ++k) results[k] = choose(alphas, tallies[k]);
  return results;
}

}  // namespace centroda::detail
