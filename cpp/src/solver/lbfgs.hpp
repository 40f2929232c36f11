#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "solver/metric.hpp"
#include "thresholds.hpp"

namespace centroda::detail {

constexpr int most_pairs(int n_outputs) {
  return n_outputs == 1 ? threshold::kMostPairs : threshold::kFewPairs;
}

// The limited-memory BFGS estimate of an inverse Hessian, under any inner product (Nocedal and
// Wright, Numerical Optimization, section 7.2). It only shapes directions, so Real is exact enough.
template <class Real>
class Lbfgs {
 public:
  using Array = Eigen::Array<Real, Eigen::Dynamic, 1>;

  // A step, and the change in the gradient over it.
  struct Pair {
    Array step, change;
    double curvature = 0;
  };

  explicit Lbfgs(int most_pairs) : most_pairs_(most_pairs) {}

  void forget() { *this = Lbfgs(most_pairs_); }

  // Null before the first.
  const Pair* newest() const { return pairs_.empty() ? nullptr : &pairs_.back(); }

  // Turns the gradient, negated, into a direction, with the two-loop recursion. guess(v) multiplies
  // by the first estimate. Returns the slope along it. The caller then says how far it has moved.
  template <class Guess>
  double turn(Vector& descent, const Metric& inner, Guess guess) {
    remember(descent, inner);
    step_ = 0;
    Array& v = next_.step;
    v = next_.change = descent.array().cast<Real>();
    const auto add = [&](double factor, const Array& values) {
      simd::vector_kernels<Real>().add(static_cast<Real>(factor), values.data(), v.size(),
                                       v.data());
    };
    std::array<double, threshold::kMostPairs> along;
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      along[i] = inner(pairs_[i].step.data(), v.data()) / pairs_[i].curvature;
      add(-along[i], pairs_[i].change);
    }
    guess(v.data());
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      add(along[i] - inner(pairs_[i].change.data(), v.data()) / pairs_[i].curvature,
          pairs_[i].step);
    }
    descent = v.template cast<double>();
    return -inner(next_.change.data(), v.data());
  }

  // As `turn`, for a line that was found in another way.
  void follow(const Vector& descent, const Vector& line) {
    next_.change = descent.array().cast<Real>();
    next_.step = line.array().cast<Real>();
  }

  void moved(double step) { step_ = step; }

  // Learns from the last move, given the gradient, negated, where it ended. `turn` does this too.
  void remember(const Vector& descent, const Metric& inner) {
    if (step_ == 0 || next_.change.size() == 0) return;
    next_.step *= static_cast<Real>(std::exchange(step_, 0));
    next_.change -= descent.array().cast<Real>();
    next_.curvature = inner(next_.step.data(), next_.change.data());
    if (!(next_.curvature > 0)) return;
    const int room =
        std::clamp(++n_seen_ - threshold::kFewPairs, threshold::kFewPairs, most_pairs_);
    if (static_cast<int>(pairs_.size()) == room) {
      std::rotate(pairs_.begin(), pairs_.begin() + 1, pairs_.end());
    } else {
      pairs_.reserve(most_pairs_);
      pairs_.emplace_back();
    }
    std::swap(pairs_.back(), next_);
  }

 private:
  int most_pairs_;
  std::vector<Pair> pairs_;
  Pair next_;  // the last direction and descent, until they become a pair
  double step_ = 0;
  int n_seen_ = 0;
};

}  // namespace centroda::detail
