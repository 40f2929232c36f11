#include "fit/alpha_search.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "fit/calibration.hpp"

namespace centroda::detail {

// Values are judged by the class-balanced Brier score of their probabilities on the rows left out.
// It is smooth, so it is far less noisy than accuracy on small folds. But it would trade hundreds
// of false alarms for one rare row, so a value that makes far more errors than another is passed
// over.
template <class Real>
std::vector<double> choose_alphas(Trainer<Real>& trainer, int first, int count, Progress progress) {
  constexpr std::array kAlphas{30.0, 3.0, 0.3, 0.03, 0.003};  // a tie goes to the earlier
  constexpr int kValues = kAlphas.size(), kFolds = 3;
  constexpr double kMostErrors = 1.5;
  constexpr Index kMostRows = 8192;
  std::vector<PendingModel<Real>> pending_models;
  for (int target = first; target < first + count; ++target) {
    for (int fold = 0; fold < kFolds; ++fold) {
      for (const double alpha : kAlphas) pending_models.push_back({target, {fold, kFolds}, alpha});
    }
  }
  std::vector<std::array<Errors, kValues>> scores(count);
  Index n_done = 0;
  trainer.train_each(std::move(pending_models), progress, [&](const PendingModel<Real>& pending) {
    const Errors own =
        errors_of(trainer.score(pending, kMostRows), trainer.target_set().stats[pending.target]);
    Errors& sum = scores[pending.target - first][n_done++ % kValues];
    sum = {sum.brier + own.brier, sum.rate + own.rate};
  });

  std::vector<double> alphas;
  alphas.reserve(count);
  for (const auto& own : scores) {
    const double fewest = std::min_element(own.begin(), own.end(), [](Errors a, Errors b) {
                            return a.rate < b.rate;
                          })->rate;
    std::array<double, kValues> errors{};
    std::transform(own.begin(), own.end(), errors.begin(), [&](Errors sum) {
      return sum.rate <= kMostErrors * fewest ? sum.brier : std::numeric_limits<double>::infinity();
    });
    const double least = *std::min_element(errors.begin(), errors.end()) + 1e-9;
    const auto best =
        std::find_if(errors.begin(), errors.end(), [=](double e) { return !(e > least); });
    alphas.push_back(kAlphas[best - errors.begin()]);
  }
  return alphas;
}

template std::vector<double> choose_alphas(Trainer<float>&, int, int, Progress);
template std::vector<double> choose_alphas(Trainer<double>&, int, int, Progress);

}  // namespace centroda::detail
