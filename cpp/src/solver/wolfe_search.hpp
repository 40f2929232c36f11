#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "thresholds.hpp"

namespace centroda::detail {

// A line search for a convex function whose trials are dear and give no curvature. It takes the
// first step that lowers the value and eases the slope, so that L-BFGS learns from it (Nocedal and
// Wright, Numerical Optimization, section 3.5). The last trial is always the one to take.
class WolfeSearch {
 public:
  WolfeSearch() = default;
  // From the value and the slope at 0, and the relative precision of values.
  WolfeSearch(double value, double slope, double epsilon)
      : start_{0, value, slope}, short_(start_), epsilon_(epsilon) {}

  double step() const { return step_; }
  bool is_first() const { return n_trials_ == 0; }

  // Returns whether the search goes on.
  bool take(double value, double slope) {
    if (gave_up_) return false;
    // Where values differ only by rounding, the slope still tells whether the step gained.
    const bool level = std::abs(value - start_.value) <= 4 * epsilon_ * start_.value;
    const bool gains = level ? slope < -start_.slope : value < short_.value;
    if (gains && slope > threshold::kSlopeKept * start_.slope) return false;
    (gains ? short_ : long_) = {step_, value, slope};
    const double width = long_.step - short_.step;
    gave_up_ = ++n_trials_ >= threshold::kMostSweptTrials ||
               !(-start_.slope * width > epsilon_ * start_.value);
    if (gave_up_) {
      step_ = short_.step;
      return !gains;
    }
    step_ = std::isinf(width) ? 4 * step_ : short_.step + width * least_of_cubic(width);
    return true;
  }

 private:
  struct Point {
    double step = std::numeric_limits<double>::infinity(), value = 0, slope = 0;
  };

  // Of the cubic through both ends of the bracket, as a share of its width, and well within it.
  double least_of_cubic(double width) const {
    const double rise = long_.value - short_.value, a = short_.slope * width,
                 b = long_.slope * width;
    const double square = 3 * rise - 2 * a - b, cube = a + b - 2 * rise;
    const double share = -a / (square + std::sqrt(square * square - 3 * cube * a));
    return share > 0.1 ? std::min(share, 0.9) : 0.1;
  }

  Point start_, short_, long_;  // the last two are the ends of the bracket
  double step_ = 1, epsilon_ = 0;
  int n_trials_ = 0;
  bool gave_up_ = false;
};

}  // namespace centroda::detail
