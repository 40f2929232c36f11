#pragma once

// The stages of a fit: prepare, plan, solve and finish. fit/pipeline.cpp runs them.

#include <map>

#include "fit/recipe.hpp"

namespace centroda::detail {

// What the stages of one call share.
struct Fitting {
  Backend& backend;
  const FitRequest& request;
  const Recipe& recipe;
  Workers& workers;
  std::function<void(LinearFit&)> restore = {};  // gives a fit the columns that were left out
  std::vector<Selection> selected = {};          // the backend's targets

  const Task& task_of(int target) const { return request.tasks[selected[target].task]; }
};

// A stretch of the progress bar.
struct Progress {
  double begin = 0, end = 1;

  double at(double share) const { return begin + share * (end - begin); }
  // That of the items [from, to) out of `total`.
  Progress part(std::size_t from, std::size_t to, std::size_t total) const {
    return {at(static_cast<double>(from) / static_cast<double>(total)),
            at(static_cast<double>(to) / static_cast<double>(total))};
  }
};

// One model to train: a target, on its rows outside a fold, at one alpha.
struct Job {
  int target = 0;
  Fold fold;
  int step = 0;      // its alpha's place among its task's
  double alpha = 0;  // as the plan gives it
  Strength strength = {};
  // A model to start from. Unless it is binding, a problem that is far cheaper in the span of its
  // rows starts from zero there.
  std::optional<LogisticModelView> start = {};
  bool start_is_binding = false;
  std::shared_ptr<const Trail> trail = {};  // of the start, and then of this model
  bool only_calibrates = false;             // as an Output's

  Lines lines = {};
  std::vector<ProblemSummary> problems = {};     // empty if a fold is left out
  double objective = 0, gap = 0;                 // summed over the problems
  std::map<Index, ProblemSummary> stalled = {};  // by first column, those that go on in double
};

using JobSink = std::function<void(Job&)>;

// Every training set is fitted at each of its task's alphas, without each of its folds.
struct Plan {
  std::vector<Selection> training_sets;
  std::function<std::vector<double>(int task)> alphas;
  bool is_search = false;  // otherwise it makes the final models, and those that calibrate them
};

// Makes these the backend's targets, unless they are already, and surveys them.
void prepare(Fitting& fitting, std::vector<Selection> selections);
// Gives these targets their centroids, unless they have them.
void measure_centroids(Fitting& fitting, const Targets& some);
// Makes the compact copy and the spectra that would pay in these jobs.
void prepare_passes(Fitting& fitting, const std::vector<Job>& jobs);

// What an alpha of the recipe's kind is in the normalised space.
Strength strength_of(const Recipe& recipe, const TargetStats& stats, double alpha);

// The bytes that a target takes until its last job is done.
Index target_bytes(const Fitting& fitting, const Plan& plan);
// For each target, the folds to leave out. No fold, which is the real model, comes last.
std::vector<std::vector<Fold>> plan_folds(Fitting& fitting, const Plan& plan);

// The outputs of one batch, and the job of each.
struct JobBatch {
  std::vector<Output> outputs;
  std::vector<Job*> jobs;
  Route route;
  double bytes = 0;
};

// Cuts the jobs' problems into batches that fit the budget. Precise ones hold only the problems
// that rounding has stalled.
std::vector<JobBatch> plan_batches(const Fitting& fitting, Job* begin, Job* end, bool is_precise);

// Trains the jobs, and hands each to `done`, in order. Its model is then dropped.
void solve(Fitting& fitting, std::vector<Job> jobs, Progress progress, const JobSink& done);

// A job's losses on about `most_rows` of its fold's rows, or of all rows.
LossSample sample_losses(Fitting& fitting, const Job& job, Index most_rows);
// Takes the job's model. `sample` calibrates it.
LinearFit finish(const Fitting& fitting, Job& job, const LossSample& sample);

// Runs the stages over a plan.
void train(Fitting& fitting, const Plan& plan, Progress progress, const JobSink& done);

struct SearchResult {
  double alpha = 0;
  std::vector<double> scores;  // alphas by splits
};

// The alphas of a path that the caller has left open. All tasks share them.
std::vector<double> find_path(Fitting& fitting);

// The best alpha of each task, or of a whole table.
std::vector<SearchResult> search_alphas(Fitting& fitting, Progress progress);

// A whole fit on any rows.
std::vector<LinearFit> fit(Fitting fitting);

}  // namespace centroda::detail
