#pragma once

#include <cmath>

#include "cda/methods.hpp"
#include "data/passes.hpp"
#include "data/spectrum.hpp"

namespace centroda::detail {

// A problem's Hessian is about λ + curvature · C, where C is the covariance of the normalised rows.
// This divides by it, with the best picture of C at hand: its spectrum, its diagonal, or its trace.
class Preconditioner {
 public:
  Preconditioner() = default;
  Preconditioner(const TargetStats& stats, Space space, const Descent& descent)
      : scaling_(stats.scaling.get()) {
    if (space == Space::span) return;
    spectrum_ = stats.spectrum.get();
    diagonal_ = descent.by_variance && !scaling_->variance.empty();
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
  const Scaling* scaling_ = nullptr;
  const Spectrum* spectrum_ = nullptr;
  bool diagonal_ = false;
};

}  // namespace centroda::detail
