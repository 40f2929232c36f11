#pragma once

#include "solver/lower_bound.hpp"
#include "solver/penalty.hpp"
#include "solver/weighted_problem.hpp"

namespace centroda::detail {

// How a descent's rows are read.
struct Arithmetic {
  Space space = Space::features;
  double epsilon = 0, noise = 0;  // as a Batch's
  bool shifts_bias = false;       // the line search finds a single bias, which is not in the point
};

// Where the descent of one problem stands, when it may stop, and what it then reports, however it
// takes its steps. The objective is divided by the problem's weight. The point is one long vector
// of each output's weights, and then their biases.
class DescentState : public WeightedProblem {
 public:
  bool is_warm() const { return outcome(0).direction.size() > 0 && penalty_.shrink() == 1; }
  // The weights and biases, or 0 if they are too many for a Hessian.
  Index unknowns() const;

 protected:
  DescentState(const Problems& problems, const SolverOptions& options, int first,
               BySide<double> side_weights, Arithmetic arithmetic);

  template <class V>
  auto block(V& v, int k) const {
    return v.segment(k * inner_.width, inner_.width);
  }

  void begin_at_zero(Index width);
  // Sets the line from w = 0 to the warm start.
  void take_warm_start();

  // Adding one vector to every class's weights changes only the penalty, so the optimum has none.
  template <class T>
  void remove_common_part(T* v) const {
    if (n_outputs_ == 1) return;
    const auto add = simd::vector_kernels<T>().add;
    std::vector<T> sum(inner_.width);
    for (int k = 0; k < n_outputs_; ++k) add(1, v + k * inner_.width, inner_.width, sum.data());
    for (int k = 0; k < n_outputs_; ++k) {
      add(T{-1} / n_outputs_, sum.data(), inner_.width, v + k * inner_.width);
    }
  }

  void measure_line(const Vector& from);
  // Notes an iteration that took this step along the line, and ended at this objective.
  void record(double step, double objective);
  bool bound_shows(double tol) const;
  bool is_near_optimum() const;
  // In iterations.
  double hessian_cost() const {
    return WeightedProblem::hessian_cost(unknowns(), problems_.backend.shape.n_features);
  }
  // Where rounding ends the descent. `promised` is the share of the objective that is known to be
  // left to gain, or 1.
  StopReason reason_at_rounding(double promised);
  // `shift` is that of a bias which is not in the point.
  void finish(StopReason reason, double shift);

  Arithmetic arithmetic_;
  L2Penalty penalty_;

  Metric inner_;
  Vector point_, line_;
  LineProducts products_;
  std::vector<LossSums> sums_;  // at the last trial
  Eigen::ArrayXd curvatures_;
  std::vector<double> objectives_;  // at w = 0, and after each iteration
  int n_idle_ = 0;                  // iterations in a row that gained only rounding
  LowerBound bound_;
  Vector centroids_;  // of the sides or the classes, which the bound needs for biases in the point

 private:
  void report_objective();
};

}  // namespace centroda::detail
