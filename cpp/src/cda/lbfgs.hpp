#pragma once

#include <algorithm>
#include <array>

#include "data/rows.hpp"

namespace centroda::detail {

// The limited-memory BFGS estimate of an inverse Hessian, under any inner product (Nocedal and
// Wright, Numerical Optimization, section 7.2).
class Lbfgs {
 public:
  static constexpr int kPairs = 8;

  // A step, and the change in the gradient over it. They are swapped for vectors to reuse.
  template <class Inner>
  void remember(Vector& step, Vector& change, Inner inner) {
    const double curvature = inner(step, change);
    if (!(curvature > 0)) return;
    if (count_ == kPairs) std::rotate(pairs_.begin(), pairs_.begin() + 1, pairs_.end());
    count_ = std::min(count_ + 1, kPairs);
    Pair& pair = pairs_[count_ - 1];
    pair.step.swap(step);
    pair.change.swap(change);
    pair.curvature = curvature;
  }

  struct Pair {
    Vector step, change;
    double curvature = 0;
  };
  // Null before the first.
  const Pair* newest() const { return count_ > 0 ? &pairs_[count_ - 1] : nullptr; }

  // Multiplies v by the estimate, with the two-loop recursion. guess(v) multiplies by the first
  // one.
  template <class Inner, class Guess>
  void apply(Vector& v, Inner inner, Guess guess) const {
    std::array<double, kPairs> along{};
    for (int i = count_; i-- > 0;) {
      along[i] = inner(pairs_[i].step, v) / pairs_[i].curvature;
      v -= along[i] * pairs_[i].change;
    }
    guess(v);
    for (int i = 0; i < count_; ++i) {
      v += (along[i] - inner(pairs_[i].change, v) / pairs_[i].curvature) * pairs_[i].step;
    }
  }

 private:
  std::array<Pair, kPairs> pairs_;
  int count_ = 0;
};

}  // namespace centroda::detail
