#pragma once

#include <algorithm>
#include <limits>

#include "solver/metric.hpp"

namespace centroda::detail {

// A bound below the least value of an objective J that curves by at least λ in every direction.
//
// At any w with gradient g, J lies above the bowl (J(w) - ‖g‖² / 2λ) + λ ‖· - (w - g / λ)‖² / 2,
// and so above any average of such bowls. Keeping the average with the highest floor gives a far
// better bound than the last gradient alone (Drusvyatskiy, Fazel and Roy, 2018, "An optimal first
// order method based on optimal quadratic averaging").
class LowerBound {
 public:
  double value() const { return floor_; }

  // `descent` is the gradient at w, negated.
  void add(const Vector& w, double objective, const Vector& descent, double curvature,
           const Metric& inner, Vector& scratch) {
    const double floor = objective - inner(descent, descent) / (2 * curvature);
    if (centre_.size() == 0) {
      centre_ = w + descent * (1 / curvature);
      floor_ = floor;
      return;
    }
    const Vector& apart = scratch = w + descent * (1 / curvature) - centre_;
    const double rise = curvature * inner(apart, apart);
    if (!(rise > 0)) return;
    const double share = std::clamp(0.5 + (floor - floor_) / rise, 0.0, 1.0);
    floor_ = (1 - share) * floor_ + share * floor + share * (1 - share) * rise / 2;
    simd::vector_kernels<double>().add(share, apart.data(), apart.size(), centre_.data());
  }

 private:
  Vector centre_;
  double floor_ = -std::numeric_limits<double>::infinity();
};

// Whether a descent may stop, given its objective at the start and after each rotation.
//
// A slow rotation alone proves nothing: under strong common factors the gains may be yet to come.
// So the bound must also leave little to gain, beside both the objective and all that has been
// gained. It is usually 5 to 10 times the true distance, but with a tiny penalty it lags far
// behind; then a long descent that has stayed flat is evidence enough.
inline bool has_converged(const std::vector<double>& objectives, double bound, double tol) {
  constexpr double kSlack = 100;
  constexpr std::size_t kLong = 30, kWindow = 10;
  if (objectives.size() < 3) return false;
  const double now = objectives.back(), gained = objectives.front() - now;
  if (objectives.end()[-2] - now > tol * now) return false;
  if (now - bound <= tol * std::max(now, kSlack * std::min(now, gained))) return true;
  return objectives.size() > kLong &&
         objectives[objectives.size() - 1 - kWindow] - now <= 3 * tol * now;
}

}  // namespace centroda::detail
