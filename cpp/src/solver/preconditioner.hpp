#pragma once

#include "prepare/spectrum.hpp"
#include "solver/lbfgs.hpp"

namespace centroda::detail {

// The first estimate of a problem's inverse Hessian. An output's Hessian is about λ + h C, where h
// is the curvature of the loss by its bias and C the covariance of the normalised rows. This
// divides by it, with the best picture of C at hand: its spectrum, its diagonal, or its trace.
template <class Real>
class Preconditioner {
 public:
  using Array = typename Lbfgs<Real>::Array;

  // With `by_variance` the features are in their own units, so steps must allow for them.
  Preconditioner(const TargetStats& stats, Space space, bool by_variance)
      : scaling_(*stats.scaling) {
    if (space == Space::span) return;
    diagonal_ = by_variance && !scaling_.variance.empty();
    if (!diagonal_ || !has_mixed_units()) spectrum_ = stats.spectrum.get();
  }

  // For each output in turn, the centre c of the rows whose class is in doubt; or empty. Those rows
  // lie far from the mean of all, which ties each bias to its weights, and c unties them.
  Array centres;

  // About c, a bias is on its own and its curvature is known. So the weights solve for v_w - v_b c,
  // and the bias is v_b / h less what they move c by. The weights take the scale that fitted
  // `last`.
  void apply(Real* v, double lambda, const Eigen::ArrayXd& h,
             const typename Lbfgs<Real>::Pair* last, const Metric& inner, Array& scratch) {
    const Index width = inner.width, biases = inner.n_weights();
    const auto centre = [&](const Real* whole, int k, Real* weights) {
      if (centres.size() == 0) return;
      simd::vector_kernels<Real>().add(-whole[biases + k], &centres[k * width], width, weights);
    };
    const auto moved = [&](int k, const Real* weights) {
      return centres.size() == 0 ? 0 : inner.of_block(&centres[k * width], weights);
    };
    if (last != nullptr && inner.n_biases == 0 && !spectrum_ && !diagonal_) {
      const Real* change = last->change.data();  // only the scale is left
      as_array(v, width) *= static_cast<Real>(last->curvature / inner(change, change));
      return;
    }
    if (last != nullptr) {
      double along = last->curvature, size = 0;
      scratch.resize(2 * width);
      Real *change = scratch.data(), *solved = change + width;
      for (int k = 0; k < inner.n_blocks; ++k) {
        std::copy_n(&last->change[k * width], width, change);
        centre(last->change.data(), k, change);
        std::copy_n(change, width, solved);
        solve(lambda, h[k], solved, width);
        size += inner.of_block(change, solved);
        if (inner.n_biases == 0) continue;
        along -=
            (last->step[biases + k] + moved(k, &last->step[k * width])) * last->change[biases + k];
      }
      if (along > 0 && size > 0) scale_ = along / size;
    }
    for (int k = 0; k < inner.n_blocks; ++k) {
      Real* weights = v + k * width;
      centre(v, k, weights);
      solve(lambda / scale_, h[k] / scale_, weights, width);
      if (inner.n_biases > 0)
        v[biases + k] = static_cast<Real>(v[biases + k] / h[k] - moved(k, weights));
    }
  }

 private:
  void solve(double lambda, double h, Real* v, Index size) const {
    if (spectrum_) return spectrum_->solve(lambda, h, v);
    if (diagonal_) {
      as_array(v, size) /=
          (lambda + h * as_array(scaling_.variance) * as_array(scaling_.scale).square())
              .template cast<Real>();
    } else {
      as_array(v, size) *=
          static_cast<Real>(1 / (lambda + h / static_cast<double>(scaling_.scale.size())));
    }
  }

  bool has_mixed_units() const {
    const auto variance = as_array(scaling_.variance);
    return 2 * (variance > variance.maxCoeff() / threshold::kMixedVariances).count() <
           (variance > 0).count();
  }

  const Scaling& scaling_;
  const Spectrum* spectrum_ = nullptr;
  bool diagonal_ = false;
  double scale_ = 1;
};

}  // namespace centroda::detail
