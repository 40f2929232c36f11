#pragma once

#include <array>
#include <vector>

#include "data/rows.hpp"

namespace centroda::detail {

// The limited-memory BFGS estimate of an inverse Hessian, under any inner product.
class Lbfgs {
 public:
  // A step, and the change in the gradient over it.
  template <class Inner>
  void remember(Vector step, Vector change, Inner inner) {
    const double curvature = inner(step, change), size = inner(change, change);
    if (!(curvature > 0 && size > 0)) return;
    if (pairs_.size() == kPairs) pairs_.erase(pairs_.begin());
    pairs_.push_back({std::move(step), std::move(change), curvature});
    scale_ = curvature / size;
  }

  // Multiplies v by the estimate, with the two-loop recursion.
  template <class Inner>
  void apply(Vector& v, Inner inner) const {
    std::array<double, kPairs> along{};
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      along[i] = inner(pairs_[i].step, v) / pairs_[i].curvature;
      v -= along[i] * pairs_[i].change;
    }
    v *= scale_;
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      v += (along[i] - inner(pairs_[i].change, v) / pairs_[i].curvature) * pairs_[i].step;
    }
  }

 private:
  static constexpr std::size_t kPairs = 8;
  struct Pair {
    Vector step, change;
    double curvature;
  };
  std::vector<Pair> pairs_;
  double scale_ = 1;
};

}  // namespace centroda::detail
