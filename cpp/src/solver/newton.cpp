#include "solver/newton.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace centroda::detail {

NewtonSystem::NewtonSystem(std::vector<double> hessian, double lambda, const Metric& inner,
                           bool has_biases)
    : inner_(inner), size_(inner.n_blocks * (inner.width + 1)), factor_(std::move(hessian)) {
  const auto at = [this](Index i, Index j) -> double& { return factor_[i * size_ + j]; };
  const Index width = inner.width + 1;
  // A bias that must stay 0 has no gradient, so it is enough to part it from the weights.
  for (Index bias = inner.width; bias < size_ && !has_biases; bias += width) {
    for (Index other = 0; other < size_; ++other)
      at(std::max(bias, other), std::min(bias, other)) = other == bias;
  }
  // Adding one vector to every class changes no probability. The gradient has no such part, so any
  // curvature will do there.
  for (Index j = 0; j < width && inner.n_blocks > 1; ++j) {
    double mean = 0;
    for (Index i = j; i < size_; i += width) mean += at(i, i) / inner.n_blocks;
    for (Index i = j; i < size_; i += width) {
      for (Index other = j; other <= i; other += width) at(i, other) += mean / inner.n_blocks;
    }
  }
  // A pivot below the rounding of its sums says only that the curvature is tiny.
  constexpr double kLeastPivot = 16 * std::numeric_limits<double>::epsilon();
  const auto dot = simd::vector_kernels<double>().dot;
  for (Index i = 0; i < size_; ++i) {
    for (Index j = 0; j < i; ++j) at(i, j) = (at(i, j) - dot(&at(i, 0), &at(j, 0), j)) / at(j, j);
    const double diagonal = at(i, i) * (1 + kLeastPivot) + (i % width < inner.width ? lambda : 0);
    const double pivot = diagonal - dot(&at(i, 0), &at(i, 0), i);
    is_exact_ &= pivot > 4 * kLeastPivot * diagonal;
    at(i, i) =
        std::sqrt(std::max({pivot, kLeastPivot * diagonal, std::numeric_limits<double>::min()}));
  }
}

void NewtonSystem::solve(Vector& v) const {
  const auto& loops = simd::vector_kernels<double>();
  for (Index i = 0; i < size_; ++i) {
    const double* row = &factor_[i * size_];
    v[i] = (v[i] - loops.dot(row, v.data(), i)) / row[i];
  }
  for (Index i = size_; i-- > 0;) {
    const double* row = &factor_[i * size_];
    v[i] /= row[i];
    loops.add(-v[i], row, i, v.data());
  }
}

void NewtonSteps::open_line(double lambda, const Metric& inner, bool has_biases) {
  is_fresh_ = !hessian_.empty();
  if (is_fresh_) system_.emplace(std::exchange(hessian_, {}), lambda, inner, has_biases);
  n_trials_ = 0;
}

void NewtonSteps::take_slope(double slope) {
  promised_ = is_fresh_ && system_ && system_->is_exact() ? std::abs(slope) / 2 : 1;
}

// A far row's curvature falls by e over Newton's step, and hides what lies beyond it.
void NewtonSteps::take_curvature(double curvature) {
  if (++n_trials_ == 1) first_curvature_ = curvature;
  if (n_trials_ == 2 && !(curvature > threshold::kCurvatureKept * first_curvature_)) promised_ = 1;
}

}  // namespace centroda::detail
