#pragma once

#include <vector>

#include "centroda/cda.hpp"
#include "data/roster.hpp"
#include "data/rows.hpp"

namespace centroda::detail {

// A stretch of the progress bar.
struct Progress {
  double begin = 0, end = 1;

  double at(double share) const { return begin + share * (end - begin); }
  Progress part(double from, double to) const { return {at(from), at(to)}; }
};

// One model to train: a target, on its rows outside a fold, at one alpha.
template <class Real>
struct Job {
  int target = 0;
  Fold fold;
  double alpha = 0;

  std::vector<Real> coef;
  std::vector<double> intercept;
  std::vector<ProblemSummary> summaries;
};

// Runs jobs' problems through the lockstep loop, in batches that fit the memory budget.
template <class Real>
class Trainer {
 public:
  Trainer(Rows<Real>& rows, const Catalog& catalog, const CdaOptions& options, Workers& workers)
      : rows_(rows), catalog_(catalog), options_(options), workers_(workers) {}

  // Trains the jobs, and hands each to `done`, in order. Those alive at once stay within the
  // budget, so `done` must take what it wants of the model.
  void train_each(std::vector<Job<Real>> jobs, Progress progress,
                  const std::function<void(Job<Real>&)>& done);

  // A trained job's losses on a sample of about `most_rows` of its fold's rows, or of all rows.
  LossSample score(const Job<Real>& job, Index most_rows);

  Rows<Real>& rows() { return rows_; }
  const Catalog& catalog() const { return catalog_; }
  Workers& workers() { return workers_; }
  Index model_bytes(int target) const {
    return catalog_.codes[target]->n_problems() * rows_.n_features() * Index{sizeof(Real)};
  }

 private:
  // The problems of one batch, and the job of each.
  struct Plan {
    std::vector<Problem> problems;
    std::vector<Job<Real>*> jobs;
    Space space = Space::features;
  };
  struct Cursor {
    std::size_t job = 0;
    Index column = 0;
  };

  void train(std::vector<Job<Real>>& jobs, Progress progress);
  Plan plan_batch(std::vector<Job<Real>>& jobs, Cursor& next) const;
  void run(const Plan& plan, Progress progress);
  void store(const Problem& problem, const Vector& features, double bias, Job<Real>& job) const;

  Rows<Real>& rows_;
  const Catalog& catalog_;
  const CdaOptions& options_;
  Workers& workers_;
};

}  // namespace centroda::detail
