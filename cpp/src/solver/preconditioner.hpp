#pragma once

#include "prepare/spectrum.hpp"
#include "solver/curvature_blocks.hpp"
#include "solver/lbfgs.hpp"

namespace centroda::detail {

// The first estimate of a problem's inverse Hessian. An output's Hessian is about λ + h C, where h
// is the curvature of the loss by its bias and C the covariance of the normalised rows. This
// divides by it, with the best picture of C at hand: its spectrum, its diagonal, or its trace.
template <class Real>
class Preconditioner {
 public:
  using Array = typename Lbfgs<Real>::Array;

  struct Options {
    bool by_variance = false;  // the features are in their own units, so steps must allow for them
    // The biases take the weights' scale, since no close line search will mend a poor one.
    bool scales_biases = false;
  };

  // Any `workers` share the outputs among them.
  Preconditioner(const TargetStats& stats, Space space, Options options, Workers* workers = nullptr)
      : scaling_(*stats.scaling), scales_biases_(options.scales_biases), workers_(workers) {
    if (space == Space::span) return;
    diagonal_ = options.by_variance;
    if (!diagonal_ || !has_mixed_units()) spectrum_ = stats.spectrum.get();
  }

  // For each output in turn, the centre c of the rows whose class is in doubt; or empty. Those rows
  // lie far from the mean of all, which ties each bias to its weights, and c unties them.
  Array centres;

  // Null if it uses none.
  const Spectrum* spectrum() const { return spectrum_; }

  // From now on each output has a block in place of the spectrum's variances. The rows are in the
  // spectrum's directions, the outputs start at `first_slot`, and the centres are theirs.
  void take_rows(const DoubtfulRows& rows, Index first_slot, double lambda,
                 const Eigen::ArrayXd& h) {
    blocks_.resize(h.size());
    for_each_output(centres.data(), h.size(), false, [&](Index k, auto along, float* /*vector*/) {
      blocks_[k] = {rows, first_slot + k, along.data(),
                    spectrum_->variances() * static_cast<float>(h[k]), lambda};
    });
  }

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
      double along = last->curvature, of_biases = 0;
      scratch = last->change;
      for (int k = 0; k < inner.n_biases; ++k) {
        centre(last->change.data(), k, &scratch[k * width]);
        const double change = last->change[biases + k];
        if (scales_biases_) {
          of_biases += change * change / h[k];
        } else {
          along -= (last->step[biases + k] + moved(k, &last->step[k * width])) * change;
        }
      }
      const double size = of_biases + squared_size(lambda, h, scratch.data(), inner);
      if (along > 0 && size > 0) scale_ = along / size;
    }
    for (int k = 0; k < inner.n_biases; ++k) centre(v, k, v + k * width);
    solve(lambda, h, v, width);
    for (int k = 0; k < inner.n_biases; ++k)
      v[biases + k] = static_cast<Real>(v[biases + k] / h[k] * (scales_biases_ ? scale_ : 1) -
                                        moved(k, v + k * width));
  }

 private:
  using Along = Eigen::Array<float, Eigen::Dynamic, 1, 0, threshold::kMostDirections>;

  auto diagonal(double lambda, double h) const {
    return (lambda + h * as_array(scaling_.variance) * as_array(scaling_.scale).square())
        .template cast<Real>();
  }
  double mean_diagonal(double lambda, double h) const {
    return lambda + h / static_cast<double>(scaling_.scale.size());
  }
  auto along_spectrum(double lambda, double h) const {
    return static_cast<float>(lambda) + static_cast<float>(h) * spectrum_->variances();
  }

  // Calls body(output, its parts along the spectrum, a copy of its weights). If it `writes`, the
  // weights become the copy plus the directions times those parts.
  template <class Body>
  void for_each_output(Real* v, Index n_outputs, bool writes, Body body) const {
    const auto width = static_cast<Index>(scaling_.scale.size());
    const Index n_tasks = ceil_div(n_outputs, workers_ ? 9 : Spectrum::kVectorsAtOnce);
    const auto run = [&](Index task, int /*worker*/) {
      const Index first = n_outputs * task / n_tasks,
                  count = n_outputs * (task + 1) / n_tasks - first;
      Spectrum::Parts parts(*spectrum_, v + first * width, count);
      for (Index k = 0; k < count; ++k) body(first + k, parts.along(k), parts.vector(k));
      if (!writes) return;
      parts.add_along();
      for (Index k = 0; k < count; ++k)
        std::copy_n(parts.vector(k), width, v + (first + k) * width);
    };
    if (workers_) return workers_->parallel_for(n_tasks, run);
    for (Index task = 0; task < n_tasks; ++task) run(task, 0);
  }

  // Divides each output's weights by its λ + h C, and multiplies them by the scale.
  void solve(double lambda, const Eigen::ArrayXd& h, Real* v, Index width) const {
    for (Index k = 0; k < h.size() && !spectrum_; ++k) {
      auto own = as_array(v + k * width, width);
      if (diagonal_) {
        own /= diagonal(lambda / scale_, h[k] / scale_);
      } else {
        own *= static_cast<Real>(scale_ / mean_diagonal(lambda, h[k]));
      }
    }
    if (!spectrum_) return;
    for_each_output(v, h.size(), true, [&](Index k, auto along, float* vector) {
      const auto by_rest = static_cast<float>(scale_ / (lambda + h[k] * spectrum_->rest()));
      Along solved = along;
      if (blocks_.empty()) {
        solved /= along_spectrum(lambda, h[k]);
      } else {
        blocks_[k].solve_lower(solved.data());
        blocks_[k].solve_upper(solved.data());
      }
      along = solved * static_cast<float>(scale_) - along * by_rest;
      as_array(vector, width) *= by_rest;
    });
  }

  // The product of the weights with what `solve` makes of them at a scale of 1.
  double squared_size(double lambda, const Eigen::ArrayXd& h, Real* v, const Metric& inner) const {
    double size = 0;
    for (Index k = 0; k < h.size() && !spectrum_; ++k) {
      const auto own = as_array(v + k * inner.width, inner.width);
      size += diagonal_ ? (own * (own / diagonal(lambda, h[k]))).template cast<double>().sum()
                        : inner.of_block(own.data(), own.data()) / mean_diagonal(lambda, h[k]);
    }
    if (!spectrum_) return size;
    Eigen::ArrayXd sizes(h.size());
    for_each_output(v, h.size(), false, [&](Index k, auto along, float* vector) {
      const double beyond = inner.of_block(vector, vector) - along.square().sum();
      if (blocks_.empty()) {
        along /= along_spectrum(lambda, h[k]).sqrt();
      } else {
        blocks_[k].solve_lower(along.data());
      }
      sizes[k] = along.square().sum() + std::max(beyond, 0.0) / (lambda + h[k] * spectrum_->rest());
    });
    return sizes.sum();
  }

  bool has_mixed_units() const {
    const auto variance = as_array(scaling_.variance);
    return 2 * (variance > variance.maxCoeff() / threshold::kMixedVariances).count() <
           (variance > 0).count();
  }

  const Scaling& scaling_;
  bool scales_biases_;
  Workers* workers_;
  const Spectrum* spectrum_ = nullptr;
  std::vector<CurvatureBlock> blocks_;  // for each output, or none
  bool diagonal_ = false;
  double scale_ = 1;
};

}  // namespace centroda::detail
