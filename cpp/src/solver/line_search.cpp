#include "solver/line_search.hpp"

#include <algorithm>
#include <cmath>

namespace centroda::detail {
namespace {

constexpr int kMostEvaluations = 50;
constexpr double kCloseEnough = 0.01;  // what may be left of the line's decrease

}  // namespace

bool LineSearch::take(const BySide<simd::LogisticSums>& sums) {
  const double step = trial_.step, penalty = setting_.penalty;
  double value = penalty * (setting_.ww + step * (2 * setting_.wd + step)) / 2;
  double by_step = penalty * (setting_.wd + step), by_shift = 0;
  double h = 0, hp = 0, hpp = penalty;
  for (const int side : {0, 1}) {
    const double share = setting_.shares[side] / setting_.side_weights[side],
                 sign = side == 0 ? -1 : 1;
    value += share * sums[side].loss;
    by_step -= share * sign * sums[side].rp;
    by_shift -= share * sign * sums[side].r;
    h += share * sums[side].h;
    hp += share * sums[side].hp;
    hpp += share * sums[side].hpp;
  }

  const bool first = evaluations_++ == 0;
  if (first) start_ = value;
  // The step from w = 0 is taken even if it gains less than rounding: any model beats none.
  const bool from_zero = setting_.ww == 0;
  if (!first && !(value <= objective_ * (from_zero ? 1 + 8 * setting_.epsilon : 1))) {
    trial_ = {best_.step + (trial_.step - best_.step) / 4,
              best_.shift + (trial_.shift - best_.shift) / 4};
    promised_ /= 4;
    return promised_ > setting_.epsilon * objective_ && evaluations_ < kMostEvaluations;
  }
  best_ = trial_;
  best_sums_ = sums;
  objective_ = value;

  // Eliminate the shift. What is left of the curvature cannot be less than the penalty.
  const double centre = hp / h;
  const double curvature = std::max({hpp - centre * hp, penalty, setting_.epsilon * hpp});
  const double step_change = -(by_step - centre * by_shift) / curvature;
  const double shift_change = -by_shift / h - centre * step_change;
  promised_ = -(by_step * step_change + by_shift * shift_change) / 2;
  trial_ = {step + step_change, trial_.shift + shift_change};
  const double negligible = std::max(kCloseEnough * decrease(), setting_.epsilon * objective_);
  return (promised_ > negligible || (first && from_zero)) && std::isfinite(promised_) &&
         evaluations_ < kMostEvaluations;
}

}  // namespace centroda::detail
