#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "solver/metric.hpp"
#include "thresholds.hpp"

namespace centroda::detail {

// Takes the biases out of a plane loss(W, b) >= offset - ⟨G, W⟩ - pull · b. It adds `factor` times
// the change in G to `slopes`, and returns the share by which the loss on the left then grows.
//
// A softmax's pull sums to 0. It flows from classes k that lose e_k to classes j that gain the
// shares ω_j of it. A row of class k has a loss above z_j - z_k, so with π_k that class's share
// of the weight and μ_k its centroid,
//   pull · b <= loss · max(e_k / π_k) + Σ_k e_k ⟨w_k - Σ_j ω_j w_j, μ_k⟩.
// The last sum is linear in W, and joins G. A single bias is the same, with the side that it
// makes less likely as the class that loses, and a score of 0 for the other.
inline double absorb_pull(const Vector& pull, const Vector& shares, const Vector& centroids,
                          double factor, double* slopes) {
  const Index width = centroids.size() / shares.size();
  const auto add = simd::vector_kernels<double>().add;
  if (pull.size() == 1) {
    const Index side = pull[0] > 0 ? 0 : 1;
    add(-pull[0] * factor, &centroids[side * width], width, slopes);
    return std::abs(pull[0]) / shares[side];
  }
  double excess = 0;
  Vector moved = Vector::Zero(width);
  for (Index k = 0; k < pull.size(); ++k) {
    if (!(pull[k] < 0)) continue;
    excess = std::max(excess, -pull[k] / shares[k]);
    for (double* sum : {slopes + k * width, moved.data()})
      add(-pull[k] * factor, &centroids[k * width], width, sum);
  }
  const double gained = pull.cwiseMax(0).sum();
  for (Index j = 0; j < pull.size(); ++j) {
    if (pull[j] > 0) add(-pull[j] / gained, moved.data(), width, slopes + j * width);
  }
  return excess;
}

// A bound below the least value of J, a convex loss plus λ ‖w‖² / 2.
//
// At any w with gradient g, J lies above the bowl (J(w) - ‖g‖² / 2λ) + λ ‖· - (w - g / λ)‖² / 2,
// and so above any average of such bowls. Keeping the average with the highest floor gives a far
// better bound than the last gradient alone (Drusvyatskiy, Fazel and Roy, 2018, "An optimal first
// order method based on optimal quadratic averaging").
class LowerBound {
 public:
  // The floor, if any biases in the point had the penalty too. To move one costs the loss about as
  // much as a weight does, so this is the estimate by which a descent stops.
  double estimate() const { return floor_; }

  // `descent` is the gradient at the point, negated, and `penalty` the penalty's value there.
  void add(const Vector& point, double objective, double penalty, const Vector& descent,
           double lambda, const Metric& inner, Vector& scratch) {
    const double floor = objective - inner(descent, descent) / (2 * lambda);
    const double offset = objective + penalty + inner(descent, point);
    // An estimate above the objective is wrong, and no later bowl could join its average.
    if (centre_.size() == 0 || (inner.n_biases > 0 && floor_ > objective)) {
      centre_ = point + descent * (1 / lambda);
      floor_ = floor, offset_ = offset, pull_ = descent.tail(inner.n_biases);
      return;
    }
    const Vector& apart = scratch = point + descent * (1 / lambda) - centre_;
    const double rise = lambda * inner(apart, apart);
    if (!(rise > 0)) return;
    const double share = std::clamp(0.5 + (floor - floor_) / rise, 0.0, 1.0);
    floor_ = (1 - share) * floor_ + share * floor + share * (1 - share) * rise / 2;
    offset_ += share * (offset - offset_);
    pull_ += share * (descent.tail(inner.n_biases) - pull_);
    simd::vector_kernels<double>().add(share, apart.data(), apart.size(), centre_.data());
  }

  // A true bound, where the gradients may be wrong by a vector of length `error`. It is the last
  // call. The average says
  //   loss(W, b) >= offset - ⟨G, W⟩ - pull · b,   with G = λ · centre,
  // so without biases J >= offset - ‖G‖² / 2λ. With them, see absorb_pull.
  double certain(double lambda, double error, const Vector& shares, const Vector& centroids,
                 const Metric& inner) {
    if (centre_.size() == 0) return 0;
    const double excess =
        pull_.size() == 0 ? 0 : absorb_pull(pull_, shares, centroids, 1 / lambda, centre_.data());
    const double slope =
        lambda * std::sqrt(std::abs(inner.of_weights(centre_.data(), centre_.data()))) + error;
    const double bound = (offset_ - slope * slope / (2 * lambda)) / (1 + excess);
    return bound > 0 ? bound : 0;
  }

 private:
  Vector centre_, pull_;
  double floor_ = -std::numeric_limits<double>::infinity(), offset_ = 0;
};

// Whether the bound leaves little to gain, beside both the objective and all that has been gained.
// Nothing less shows that: under strong common factors, any number of slow iterations may come
// before most of the gain.
inline bool bound_is_near(const std::vector<double>& objectives, double bound, double tol) {
  const double now = objectives.back(), gained = objectives.front() - now;
  return now - bound <= tol * std::max(now, threshold::kBoundSlack * std::min(now, gained));
}

}  // namespace centroda::detail
