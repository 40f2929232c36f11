#pragma once

#include <cmath>

#include "passes/passes.hpp"
#include "prepare/spectrum.hpp"
#include "solver/methods.hpp"

namespace centroda::detail {

// A problem's Hessian is about λ + curvature · C, where C is the covariance of the normalised rows.
// This divides by it, with the best picture of C at hand: its spectrum, its diagonal, or its trace.
class Preconditioner {
 public:
  Preconditioner() = default;
  Preconditioner(const TargetStats& stats, Space space, const Descent& descent)
      : scaling_(stats.scaling.get()) {
    if (space == Space::span) return;
    diagonal_ = descent.by_variance && !scaling_->variance.empty();
    if (!diagonal_ || !has_mixed_units(*scaling_)) spectrum_ = stats.spectrum.get();
  }

  bool has_spectrum() const { return spectrum_ != nullptr; }
  bool is_flat() const { return !has_spectrum() && !diagonal_; }

  template <class Real>
  void solve(double lambda, double curvature, Real* v, Index size) const {
    if (spectrum_) return spectrum_->solve(lambda, curvature, v);
    if (diagonal_) {
      as_array(v, size) /=
          (lambda + curvature * as_array(scaling_->variance) * as_array(scaling_->scale).square())
              .template cast<Real>();
    } else {
      as_array(v, size) *=
          static_cast<Real>(1 / (lambda + curvature / static_cast<double>(scaling_->scale.size())));
    }
  }

 private:
  // A few directions cannot describe features whose variances span many powers of ten.
  static bool has_mixed_units(const Scaling& scaling) {
    constexpr double kMostRatio = 1e3;
    const auto variance = as_array(scaling.variance);
    return 2 * (variance > variance.maxCoeff() / kMostRatio).count() < (variance > 0).count();
  }

  const Scaling* scaling_ = nullptr;
  const Spectrum* spectrum_ = nullptr;
  bool diagonal_ = false;
};

}  // namespace centroda::detail
