#pragma once

#include <algorithm>
#include <cmath>

#include "matrix/arrays.hpp"

namespace centroda::detail {

// Σ l2 ‖g‖² / 2 + l1 ‖g‖ over the groups g of a vector's first `n_weights` entries. A group is
// `width` entries in a row: one coefficient, or those of one feature. Biases follow, and are free.
struct ElasticNet {
  double l2 = 0, l1 = 0;
  Index width = 1, n_weights = 0;

  Index n_groups() const { return n_weights / width; }
  auto groups(const Vector& v) const {
    return Eigen::Map<const Eigen::MatrixXd>(v.data(), width, n_groups());
  }
  Eigen::ArrayXd lengths(const Vector& v) const {
    if (width == 1) return v.head(n_weights).cwiseAbs();
    return groups(v).colwise().squaredNorm().transpose().array().sqrt();
  }

  double value(const Vector& w) const {
    return l2 / 2 * w.head(n_weights).squaredNorm() + l1 * lengths(w).sum();
  }

  // value(to) - value(from), which keeps its digits where the two are close.
  double change(const Vector& from, const Vector& to) const {
    const auto a = from.head(n_weights).array(), b = to.head(n_weights).array();
    if (width == 1) return (l2 / 2 * (b - a) * (b + a) + l1 * (b.abs() - a.abs())).sum();
    double total = 0;
    for (Index at = 0; at < n_weights; at += width) {
      double before = 0, rise = 0;
      for (Index e = at; e < at + width; ++e)
        before += a[e] * a[e], rise += (b[e] - a[e]) * (b[e] + a[e]);
      if (rise == 0) continue;
      total += rise * (l2 / 2 + l1 / (std::sqrt(before) + std::sqrt(std::max(0.0, before + rise))));
    }
    return total;
  }

  // The proximal map: v becomes the u with the least value(u) + Σ (u - v)² / (2 steps). The entries
  // of a group have one step.
  void shrink(Vector& v, const Vector& steps) const {
    auto w = v.head(n_weights).array();
    const auto step = steps.head(n_weights).array();
    if (width == 1) {
      w = (w - w.min(l1 * step).max(-l1 * step)) / (1 + l2 * step);
      return;
    }
    for (Index at = 0; at < n_weights; at += width) {
      auto own = v.segment(at, width);
      const double length = own.norm(), kept = length - l1 * step[at];
      if (kept > 0) {
        own *= kept / (length * (1 + l2 * step[at]));
      } else {
        own.setZero();
      }
    }
  }

  // A bound below the least value of a loss plus this penalty, where the loss lies above the plane
  // offset - ⟨G, w⟩ and G's groups have these lengths. A loss is never below 0, so it also lies
  // above any share s of the plane, and by Fenchel's duality the sum is at least
  //   s · offset - Σ max(0, s ‖g‖ - l1)² / (2 l2).
  // This is that at its best s. Without l2, no s ‖g‖ may pass l1.
  double dual_bound(double offset, const Eigen::ArrayXd& slopes) const {
    const double longest = slopes.size() > 0 ? slopes.maxCoeff() : 0;
    if (longest <= l1 || !(offset > 0)) return std::max(offset, 0.0);
    double best = l1 / longest * offset;
    for (double s = 1, last = 2; l2 > 0 && s < last;) {  // Newton's method, from above
      double sum = 0, squares = 0, cost = 0;
      for (const double slope : slopes) {
        if (const double over = s * slope - l1; over > 0)
          sum += slope, squares += slope * slope, cost += over * over;
      }
      best = std::max(best, s * offset - cost / (2 * l2));
      last = s;
      if (squares > 0) s = (offset * l2 + l1 * sum) / squares;
    }
    return best;
  }
};

}  // namespace centroda::detail
