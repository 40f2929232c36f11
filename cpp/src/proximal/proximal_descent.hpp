#pragma once

#include <limits>

#include "proximal/quadratic_model.hpp"
#include "proximal/working_set.hpp"
#include "solver/weighted_problem.hpp"

namespace centroda::detail {

struct Trail {
  WorkingSet set;
  std::vector<SecantPair> pairs;  // over that set
  Eigen::ArrayXd slopes;          // the length of the loss's gradient in every group
  double l1 = 0;
  Vector pace;  // how the point moved on the way here, for each factor of e in l1; or empty
};

// The descent of a loss plus an elastic net. An iteration is a round of steps on a working set, and
// ends with the gradient of all features. That gives a duality gap, and shows which groups of
// coefficients break the optimality conditions and must join the set. A step goes to the least
// value of the penalty plus a quadratic model of the loss (Lee, Sun and Saunders, 2014, "Proximal
// Newton-type methods for minimizing composite functions").
//
// The point has the set's weights, and then any biases of a softmax. A single bias is found anew at
// each trial of a line. proximal_descent.cpp has the steps, and proximal_rounds.cpp the rest.
class ProximalDescent : public WeightedProblem {
 public:
  ProximalDescent(const RuleContext& context, const SolverOptions& options, int first,
                  BySide<double> side_weights, bool by_features);

  // The very first trial sets the best biases at w = 0. After that move, this returns whether a
  // line leads on to a warm start.
  bool leave_zero() { return is_at_zero_ = false, is_starting_; }

  // From the sums of rows over all features: stops, or chooses the working set of the next round.
  void check(const Directions& sums);
  bool has_stopped() const { return outcome(0).stopped; }
  const Features& features() const { return features_; }
  void look_through(const Features& focus) { set_.look_through(focus); }

  // A line from the Hessian must be chosen on the calling thread.
  bool wants_hessian() const;
  void choose_line();
  void write_line(Directions& directions) const { set_.scatter(line_, &directions[first_]); }

  // As Descent's.
  Trial trial(int k) const;
  bool take(const LossSums* sums);
  Move move(int k) const { return {trial(k), totals_of(sums_[k])}; }

  // Moves to where the line search ended, given the sums of rows there over the focus. Returns
  // whether the round goes on.
  bool take_step(const Directions& sums);

 private:
  // Below the least value of the objective. The certain bound gives up a share of the whole loss to
  // make the slopes fit the penalty. To first order the dual objective gives up none, which is the
  // estimate.
  struct Bounds {
    double certain = 0, estimate = 0;
  };

  // The steps.
  bool take_shift(const LossSums& sums);
  void take_bias_slopes();
  void remember(SecantPair pair);
  Vector diagonal_shape() const;
  Eigen::MatrixXd hessian() const;
  double objective() const { return loss_ + penalty_.value(point_); }
  double mass() const;

  // The rounds.
  void take_warm_start();
  void follow_trail(const Trail& trail);
  void choose_set(const Eigen::ArrayXd& slopes, std::vector<Index> groups);
  void open_round();
  bool round_goes_on() const;
  void close_round(double gap);
  void take_descent(const Directions& sums);
  Eigen::ArrayXd slopes_of(const Vector& descent) const;
  std::vector<Index> groups_in_use() const;
  Bounds bounds_from(const Eigen::ArrayXd& slopes, double excess) const;
  Bounds bounds_on_set() const;
  bool is_near(Bounds bounds, double tol) const;
  void finish(StopReason reason, double bound, Eigen::ArrayXd slopes);

  Batch& batch_;
  ElasticNet penalty_;
  Index n_features_, n_biases_;
  Eigen::ArrayXd variances_, sizes_;  // of the features, and of their values as the passes see them
  bool is_resumed_;                   // after rounding has stalled it

  WorkingSet set_;
  Features features_;       // of the set
  Vector point_, descent_;  // the second is the loss's gradient, negated
  double shift_ = 0;        // of a single bias
  double loss_ = 0, loss_at_zero_ = 0;
  std::vector<LossSums> sums_;  // at the last trial
  std::vector<SecantPair> pairs_;

  Vector line_, end_;  // the end has exact zeros
  double step_ = 1, trial_shift_ = 0;
  double promised_ = 0, gained_ = 0;  // by the line's slope, and at its trial
  int n_trials_ = 0, n_shifts_ = 0;
  bool is_at_zero_ = true, is_starting_ = false;

  struct Round {
    bool is_open = false;
    int n_steps = 0;
    double gain = 0, first_gap = 0;
  } round_;
  bool is_capped_ = false;  // the set had no room for all that should join
  int n_steps_ = 0;
  int n_idle_ = 0;  // rounds in a row that gained only rounding
  double least_gap_ = std::numeric_limits<double>::infinity();

  Vector start_;       // where the trail ended, over the set
  double stride_ = 0;  // the logarithm of its l1 over this one
};

}  // namespace centroda::detail
