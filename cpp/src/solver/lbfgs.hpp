#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "solver/metric.hpp"

namespace centroda::detail {

// The limited-memory BFGS estimate of an inverse Hessian, under any inner product (Nocedal and
// Wright, Numerical Optimization, section 7.2). It only shapes directions, so Real is exact enough.
template <class Real, int kMostPairs>
class Lbfgs {
 public:
  using Array = Eigen::Array<Real, Eigen::Dynamic, 1>;

  // A step, and the change in the gradient over it.
  struct Pair {
    Array step, change;
    double curvature = 0;
  };

  // What it holds, in vectors of doubles.
  static constexpr int kFootprint = (kMostPairs + 1) * static_cast<int>(sizeof(Real)) / 4;

  // Null before the first.
  const Pair* newest() const { return pairs_.empty() ? nullptr : &pairs_.back(); }
  bool has_begun() const { return next_.change.size() > 0; }

  // Turns the gradient, negated, into a direction, with the two-loop recursion. guess(v) multiplies
  // by the first estimate. The caller then says how far along that direction it has moved.
  template <class Guess>
  void turn(Vector& descent, const Metric& inner, Guess guess) {
    if (has_begun()) remember(descent, inner);
    Array& v = next_.step;
    v = next_.change = descent.array().cast<Real>();
    const auto add = [&](double factor, const Array& values) {
      simd::vector_kernels<Real>().add(static_cast<Real>(factor), values.data(), v.size(),
                                       v.data());
    };
    std::array<double, kMostPairs> along;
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
  }

  void moved(double step) { step_ = step; }

 private:
  void remember(const Vector& descent, const Metric& inner) {
    next_.step *= static_cast<Real>(step_);
    next_.change -= descent.array().cast<Real>();
    next_.curvature = inner(next_.step.data(), next_.change.data());
    if (!(next_.curvature > 0)) return;
    // The first steps meet a curvature that soon changes, so they are forgotten early. A descent
    // that goes on is a hard one, and gains from a longer memory.
    constexpr int kFewPairs = 8;
    const int room = std::clamp(++n_seen_ - kFewPairs, kFewPairs, kMostPairs);
    if (static_cast<int>(pairs_.size()) == room) {
      std::rotate(pairs_.begin(), pairs_.begin() + 1, pairs_.end());
    } else {
      pairs_.reserve(kMostPairs);
      pairs_.emplace_back();
    }
    std::swap(pairs_.back(), next_);
  }

  std::vector<Pair> pairs_;
  Pair next_;  // the last direction and descent, until they become a pair
  double step_ = 0;
  int n_seen_ = 0;
};

}  // namespace centroda::detail
