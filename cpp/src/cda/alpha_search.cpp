#include "cda/alpha_search.hpp"

#include <algorithm>
#include <array>

#include "cda/temperature.hpp"

namespace centroda::detail {

// Values are judged by the class-balanced Brier score of their calibrated probabilities on the rows
// left out. It is smooth, so it is far less noisy than accuracy on small folds.
template <class Real>
std::vector<double> choose_alphas(Trainer<Real>& trainer, int first, int count, Span progress) {
  constexpr std::array kAlphas{30.0, 3.0, 0.3, 0.03, 0.003};  // a tie goes to the earlier
  constexpr Index kValues = kAlphas.size(), kJobsPerTarget = kFolds * kValues;
  const Index n_jobs = count * kJobsPerTarget;
  std::vector<std::array<double, kValues>> errors(count);

  // The trial models are dropped once scored, and those alive at once stay within the budget.
  for (Index begin = 0, end = 0; begin < n_jobs; begin = end) {
    std::vector<Job<Real>> jobs;
    for (Index bytes = 0; end < n_jobs; ++end) {
      const int target = first + static_cast<int>(end / kJobsPerTarget);
      bytes += trainer.model_bytes(target);
      if (!jobs.empty() && bytes > trainer.workers().memory_budget() / 8) break;
      const auto fold = static_cast<int>(end % kJobsPerTarget / kValues);
      jobs.push_back({target, fold, kAlphas[end % kValues], {}, {}, {}});
    }
    trainer.train(jobs, progress.part(1.0 * begin / n_jobs, 1.0 * end / n_jobs));
    for (Index index = begin; index < end; ++index) {
      const Job<Real>& job = jobs[index - begin];
      const Census& census = trainer.catalog().censuses[job.target];
      errors[job.target - first][index % kValues] +=
          fit_temperature(trainer.score(job), census).brier_score;
    }
  }

  std::vector<double> alphas;
  alphas.reserve(count);
  for (const auto& error : errors) {
    const double least = *std::min_element(error.begin(), error.end()) + 1e-9;
    const auto best =
        std::find_if(error.begin(), error.end(), [=](double e) { return !(e > least); });
    alphas.push_back(kAlphas[best - error.begin()]);
  }
  return alphas;
}

template std::vector<double> choose_alphas(Trainer<float>&, int, int, Span);
template std::vector<double> choose_alphas(Trainer<double>&, int, int, Span);

}  // namespace centroda::detail
