#include "cda/alpha_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "cda/link.hpp"

namespace centroda::detail {

// Values are judged by the Brier score of their calibrated probabilities on the rows left out. It
// is smooth, so it is far less noisy than accuracy on small folds. With classes weighted equally it
// would trade many false alarms for a few rare rows, so its product with the plain one is used.
template <class Real>
std::vector<double> choose_alphas(Trainer<Real>& trainer, int first, int count, Span progress) {
  constexpr std::array kAlphas{30.0, 3.0, 0.3, 0.03, 0.003};  // a tie goes to the earlier
  constexpr int kValues = kAlphas.size(), kFolds = 3;
  constexpr Index kMostRows = 8192;
  std::vector<Job<Real>> jobs;
  for (int target = first; target < first + count; ++target) {
    for (int fold = 0; fold < kFolds; ++fold) {
      for (const double alpha : kAlphas)
        jobs.push_back({target, {fold, kFolds}, alpha, {}, {}, {}});
    }
  }
  std::vector<std::array<BrierScores, kValues>> scores(count);
  Index n_done = 0;
  trainer.train_each(std::move(jobs), progress, [&](const Job<Real>& job) {
    const BrierScores own =
        brier_scores(trainer.score(job, kMostRows), trainer.catalog().censuses[job.target]);
    BrierScores& sum = scores[job.target - first][n_done++ % kValues];
    sum = {sum.balanced + own.balanced, sum.plain + own.plain};
  });

  std::vector<double> alphas;
  alphas.reserve(count);
  for (const auto& own : scores) {
    std::array<double, kValues> errors{};
    std::transform(own.begin(), own.end(), errors.begin(),
                   [](BrierScores sum) { return std::sqrt(sum.balanced * sum.plain); });
    const double least = *std::min_element(errors.begin(), errors.end()) + 1e-9;
    const auto best =
        std::find_if(errors.begin(), errors.end(), [=](double e) { return !(e > least); });
    alphas.push_back(kAlphas[best - errors.begin()]);
  }
  return alphas;
}

template std::vector<double> choose_alphas(Trainer<float>&, int, int, Span);
template std::vector<double> choose_alphas(Trainer<double>&, int, int, Span);

}  // namespace centroda::detail
