#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace centroda::detail {

// Newton's method for the least value of a convex function of a step, kept inside a bracket. The
// caller evaluates trial(), so that problems can share a pass.
class StepSearch {
 public:
  StepSearch() = default;
  // From the function's value and slope at 0, and the relative precision of its values.
  StepSearch(double first_trial, double value, double slope, double epsilon)
      : trial_(first_trial),
        start_(value),
        slope_at_zero_(slope),
        value_(value),
        epsilon_(epsilon) {}

  double trial() const { return trial_; }
  double best() const { return best_; }  // 0 if no trial gained
  double value() const { return value_; }
  bool is_done() const { return done_; }

  // Returns whether the trial is the best so far.
  bool take(double value, double slope, double curvature) {
    constexpr double kLeftOver = 0.02;  // what may be left of the line's decrease
    constexpr int kMostTrials = 40;
    // Where values differ only by rounding, the slope still tells whether the step gained.
    const bool level = std::abs(value - value_) <= 4 * epsilon_ * value_;
    const bool better = level ? std::abs(slope) < std::abs(slope_at_zero_) : value < value_;
    if (better) {
      best_ = trial_;
      value_ = value;
    }
    (slope < 0 ? low_ : high_) = trial_;
    const double change = -slope / curvature, promised = -slope * change / 2;
    const double enough = std::max(kLeftOver * (start_ - value_), epsilon_ * value_);
    done_ = (better && !(promised > enough)) || ++evaluations_ == kMostTrials ||
            (!better && -slope_at_zero_ * (high_ - low_) <= epsilon_ * value_);
    trial_ += change;
    if (!(trial_ > low_ && trial_ < high_))
      trial_ = std::isinf(high_) ? 4 * low_ : low_ + (high_ - low_) / 4;
    return better;
  }

 private:
  double trial_ = 0, start_ = 0, slope_at_zero_ = 0, value_ = 0, epsilon_ = 0;
  double best_ = 0, low_ = 0, high_ = std::numeric_limits<double>::infinity();
  int evaluations_ = 0;
  bool done_ = false;
};

}  // namespace centroda::detail
