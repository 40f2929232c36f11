#include "solver/line_search.hpp"

#include <algorithm>
#include <cmath>

namespace centroda::detail {

bool LineSearch::take(const LossSums& loss, const Derivatives& penalty) {
  if (gave_up_) return false;
  ++n_trials_;
  // Newton's step, with the shift eliminated.
  const double by_shift = loss.bias_curvature > 0 ? 1 / loss.bias_curvature : 0;
  const double centre = loss.cross * by_shift;
  const double value = loss.value + penalty.value;
  const double slope = loss.slope + penalty.slope - centre * loss.bias_slope;
  const double curvature =
      std::max(loss.curvature - centre * loss.cross, epsilon_ * std::abs(loss.curvature)) +
      penalty.curvature;
  const double step_change = -slope / curvature;
  const double shift_change = -loss.bias_slope * by_shift - centre * step_change;

  // Where values differ only by rounding, the slope still tells whether the step gained.
  const bool at_start = n_trials_ == 1 && trial_.step == 0;
  if (at_start) slope_at_zero_ = -std::abs(slope);
  const bool level = std::abs(value - value_) <= 4 * epsilon_ * value_;
  if (!at_start &&
      !(level ? slope * std::copysign(1, trial_.step) < -slope_at_zero_ : value < value_)) {
    retreat(trial_.step + step_change);
    return true;
  }
  best_ = trial_;
  value_ = value;
  promised_ = (loss.bias_slope * loss.bias_slope * by_shift - slope * step_change) / 2;
  const double enough = std::max(threshold::kLineLeftOver * (start_ - value_), epsilon_ * value_);
  if (!(promised_ > (at_start ? 0 : enough)) || std::isinf(promised_) ||
      n_trials_ >= threshold::kMostTrials) {
    return false;
  }
  const double room = (too_far_ - trial_.step) / step_change;
  const double share = room > 0 && room < 1 ? room / 2 : 1;
  trial_ = {trial_.step + share * step_change, trial_.shift + share * shift_change};
  return true;
}

// Goes back towards the best point: to Newton's step if that lies between them.
void LineSearch::retreat(double newton_step) {
  double share = (newton_step - best_.step) / (trial_.step - best_.step);
  if (!(share > 0 && share < 0.9)) share = 0.25;
  too_far_ = trial_.step;
  promised_ *= share;
  gave_up_ =
      n_trials_ >= threshold::kMostTrials || (n_trials_ > 2 && !(promised_ > epsilon_ * value_));
  trial_ = gave_up_ ? best_
                    : Point{best_.step + share * (trial_.step - best_.step),
                            best_.shift + share * (trial_.shift - best_.shift)};
}

}  // namespace centroda::detail
