#pragma once

#include <vector>

#include "centroda/logistic_model.hpp"
#include "solver/rule.hpp"

namespace centroda::detail {

// A stretch of the progress bar.
struct Progress {
  double begin = 0, end = 1;

  double at(double share) const { return begin + share * (end - begin); }
  Progress part(double from, double to) const { return {at(from), at(to)}; }
};

// One model to train: a target, on its rows outside a fold, at one alpha.
template <class Real>
struct PendingModel {
  int target = 0;
  Fold fold;
  double alpha = 0;
  // A model to start from, in the caller's units. Unless it is binding, a problem that is far
  // cheaper in the span of its rows starts from zero there.
  std::optional<LogisticModelView> start = {};
  bool start_is_binding = false;

  std::vector<Real> coef = {};
  std::vector<double> intercept = {};
  std::vector<ProblemSummary> summaries = {};
};

// Targets go in waves, since each may have moments and ranks of its own.
template <class Real>
Index targets_at_once(const Rows<Real>& rows, const Workers& workers) {
  const Index bytes = 2048 + 64 * rows.n_features() + 4 * rows.rows_held();
  return std::max<Index>(1, workers.memory_budget() / 4 / bytes);
}

// Runs the models' problems through the lockstep loop, in batches that fit the memory budget.
template <class Real>
class Trainer {
 public:
  Trainer(Rows<Real>& rows, const TargetSet& target_set, Method<Real> method, Workers& workers)
      : rows_(rows), target_set_(target_set), method_(std::move(method)), workers_(workers) {}

  // Trains the models, and hands each to `done`, in order. Those alive at once stay within the
  // budget, so `done` must take what it wants of the model.
  void train_each(std::vector<PendingModel<Real>> pending_models, Progress progress,
                  const std::function<void(PendingModel<Real>&)>& done);

  // A trained model's losses on a sample of about `most_rows` of its fold's rows, or of all rows.
  LossSample score(const PendingModel<Real>& pending, Index most_rows);

  Rows<Real>& rows() { return rows_; }
  const TargetSet& target_set() const { return target_set_; }
  Workers& workers() { return workers_; }
  Index model_bytes(int target) const {
    return target_set_.n_outputs(target) * rows_.n_features() * Index{sizeof(Real)};
  }

 private:
  // The outputs of one batch, and the model of each.
  struct BatchPlan {
    std::vector<Problem> problems;
    std::vector<PendingModel<Real>*> pending_models;
    Space space = Space::features;
  };
  struct Cursor {
    std::size_t pending = 0;
    Index column = 0;
  };

  void train(std::vector<PendingModel<Real>>& pending_models, Progress progress);
  Index prepare(const std::vector<PendingModel<Real>>& pending_models);
  BatchPlan plan_batch(std::vector<PendingModel<Real>>& pending_models, Index bytes,
                       Cursor& next) const;
  void run(const BatchPlan& plan, Progress progress);
  Footprint footprint(const PendingModel<Real>& pending, Index column) const;
  void load(const Problem& problem, const LogisticModelView& start, Outcome& outcome) const;
  void store(const Problem& problem, const Vector& features, const Outcome& outcome,
             PendingModel<Real>& pending) const;

  Rows<Real>& rows_;
  const TargetSet& target_set_;
  Method<Real> method_;
  Workers& workers_;
};

}  // namespace centroda::detail
