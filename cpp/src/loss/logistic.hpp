#pragma once

// The loss log(1 + exp(-margin)) of a problem with two sides.

#include <cmath>

#include "loss/margin_loss.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

template <class Real>
class LogisticLoss final : public MarginLoss<Real> {
  Vector biases_at_zero(const Vector& shares) const override {
    return Vector::Constant(1, std::log(shares[1] / shares[0]));
  }

  simd::MarginSums sum_rows(const Real* q, const Real* p, const Real* weights, Index n, Real sign,
                            Real step, Real shift, Real* r) const override {
    return simd::vector_kernels<Real>().logistic(q, p, weights, n, sign, step, shift, r);
  }

  std::optional<simd::MarginSums> resume_rows(const Real* r, const Real* p, const Real* weights,
                                              Index n, Real factor) const override {
    return simd::vector_kernels<Real>().logistic_derivatives(r, p, weights, n, factor);
  }
};

}  // namespace centroda::detail
