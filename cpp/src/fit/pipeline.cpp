#include <algorithm>
#include <utility>

#include "fit/stages.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// What a path keeps of a target's last job.
struct Last {
  Lines lines;
  std::shared_ptr<const Trail> trail;
};

// Along a path a round has one alpha, and starts from the models of the last. Otherwise one round
// has them all.
std::vector<Job> jobs_of_round(const Fitting& fitting, const Plan& plan,
                               const std::vector<std::vector<Fold>>& folds, int round,
                               const std::vector<Last>& last) {
  const Recipe& recipe = fitting.recipe;
  std::vector<Job> jobs;
  for (int target = 0; target < static_cast<int>(folds.size()); ++target) {
    const int task = fitting.selected[target].task;
    const std::vector<double> alphas = plan.alphas(task);
    for (const Fold fold : folds[target]) {
      for (int step = 0; step < static_cast<int>(alphas.size()); ++step) {
        if (recipe.follows_path && step != round) continue;
        Job& job = jobs.emplace_back(Job{target, fold, step, alphas[step]});
        job.strength = strength_of(recipe, fitting.backend.targets[target], job.alpha);
        if (!plan.is_search) job.start = fitting.request.tasks[task].start;
        job.only_calibrates = fold.exists() && !plan.is_search;
        job.start_is_binding = job.start && round == 0;
        if (round > 0) job.start = last[target].lines, job.trail = last[target].trail;
      }
    }
  }
  return jobs;
}

// Moves a label's output to the table's model at once, so that no second model is ever held.
void join_table(CdaModel& table, CdaModel label, int n_labels) {
  append(table.intercept, label.intercept);
  const auto join = [&](auto& all) {
    all.reserve(n_labels * table.n_features);
    append(all, std::get<std::decay_t<decltype(all)>>(label.coef));
  };
  std::visit(join, table.coef);
}

}  // namespace

// Targets go in waves, since each may have weights, moments and ranks of its own.
void train(Fitting& fitting, const Plan& plan, Progress progress, const JobSink& done) {
  const std::vector<Selection>& sets = plan.training_sets;
  Budget& budget = fitting.workers.budget;
  const Index bytes = target_bytes(fitting, plan);
  const auto n_sets = static_cast<Index>(sets.size());
  const Index wave = std::min(n_sets, budget.count(Use::targets, bytes));
  const Budget::Hold memory = budget.hold(Use::targets, wave * bytes);
  const std::size_t n_rounds = fitting.recipe.follows_path ? plan.alphas(0).size() : 1;

  for (Index first = 0; first < n_sets; first += wave) {
    const Index end = std::min(first + wave, n_sets);
    prepare(fitting, {sets.begin() + first, sets.begin() + end});
    const std::vector<std::vector<Fold>> folds = plan_folds(fitting, plan);
    std::vector<Last> last(folds.size());
    for (std::size_t round = 0; round < n_rounds; ++round) {
      std::vector<Job> jobs = jobs_of_round(fitting, plan, folds, static_cast<int>(round), last);
      prepare_passes(fitting, jobs);
      solve(fitting, std::move(jobs),
            progress.part(first, end, n_sets).part(round, round + 1, n_rounds), [&](Job& job) {
              if (round + 1 < n_rounds) last[job.target] = {job.lines, job.trail};
              done(job);
            });
    }
  }
}

std::vector<LinearFit> fit(Fitting fitting) {
  const Recipe& recipe = fitting.recipe;
  const auto n_tasks = static_cast<int>(fitting.request.tasks.size());
  if (n_tasks == 0) return {};
  const double searching = recipe.searches ? 0.9 : 0;  // of the time
  std::vector<SearchResult> found;
  if (recipe.searches) found = search_alphas(fitting, {0, searching});

  const std::vector<double> path = fitting.request.finds_path ? find_path(fitting) : recipe.alphas;
  Plan plan;
  for (int task = 0; task < n_tasks; ++task) plan.training_sets.push_back({task});
  plan.alphas = [&](int task) {
    return found.empty() ? path : std::vector{found[task % found.size()].alpha};
  };
  const std::size_t n_alphas = plan.alphas(0).size();
  std::vector<LinearFit> fits(n_tasks * n_alphas);
  LossSample sample;  // from a model's folds, which come just before it, or else from its own rows
  train(fitting, plan, {searching, 1}, [&](Job& job) {
    if (recipe.calibrates && (job.fold.exists() || sample.labels.empty())) {
      sample.merge(sample_losses(fitting, job, threshold::kCalibrationRows));
    }
    if (job.fold.exists()) return;
    LinearFit& fit = fits[fitting.selected[job.target].task * n_alphas + job.step];
    fit = finish(fitting, job, std::exchange(sample, {}));
    LinearFit& first = fits[job.step];
    if (!fitting.request.is_table || &fit == &first) return;
    join_table(first.model, std::exchange(fit.model, {}), n_tasks);
    if (!first.deviations) first.deviations = fit.deviations;
    std::vector<double> scales = std::move(fit.summary.feature_scales);
    if (first.summary.feature_scales.empty()) first.summary.feature_scales.swap(scales);
  });
  for (std::size_t task = 0; task < found.size(); ++task) {
    fits[task].alphas = recipe.alphas;
    fits[task].search_scores = std::move(found[task].scores);
  }
  fitting.workers.report(1);
  return fits;
}

}  // namespace centroda::detail
