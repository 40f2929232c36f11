#pragma once

#include <limits>

#include "loss/loss.hpp"
#include "solver/penalty.hpp"

namespace centroda::detail {

// Damped Newton's method for the least loss plus penalty along a line. Given the loss's derivatives
// by one bias, it finds the best shift of that too. The caller evaluates trial() and passes the
// sums to take(), so that problems can share a pass. The last trial is always the best one.
class LineSearch {
 public:
  struct Point {
    double step = 0, shift = 0;
  };

  LineSearch() = default;
  // From the objective's value and slope at 0, and the relative precision of its values.
  LineSearch(Point first, double value, double slope, double epsilon)
      : trial_(first),
        start_(value),
        slope_at_zero_(slope),
        value_(value),
        promised_(-slope * first.step),
        epsilon_(epsilon) {}

  const Point& trial() const { return trial_; }
  double value() const { return value_; }

  // Returns whether the search goes on.
  bool take(const LossSums& loss, const Derivatives& penalty);

 private:
  void retreat(double newton_step);

  Point trial_, best_;
  double start_ = 0, slope_at_zero_ = 0, value_ = 0;
  double promised_ = 0;  // the gain that is expected of trial_
  double epsilon_ = 0;
  double too_far_ = std::numeric_limits<double>::infinity();  // the last step that failed
  int n_trials_ = 0;
  bool gave_up_ = false;
};

}  // namespace centroda::detail
