#pragma once

// The loss log Σ_k exp(z_k) - z_label of a problem with an output z_k for each class. Class k's
// gradient is Σ weight · (probability_k - [k is the label]) · x, a difference of two weighted
// centroids, so it takes the same two passes as a problem with two sides.

#include "loss/loss.hpp"
#include "runtime/workers.hpp"
#include "simd/dispatch.hpp"
#include "thresholds.hpp"

namespace centroda::detail {

template <class Real>
class SoftmaxLoss final : public Loss<Real> {
  Vector biases_at_zero(const Vector& shares) const override { return shares.array().log(); }

  void evaluate(const Run<Real>& run, const Trial* trials, LossSums* sums) const override {
    const int n = run.n_outputs;
    Real* drifts = scratch_of(run);
    for (int k = 0; k < n; ++k) drifts[k] = static_cast<Real>(trials[k].drift);
    std::vector<double> totals(simd::kSoftmaxSums + 2 * n);
    simd::vector_kernels<Real>().softmax_sums(rows_of(run), run.begin, padded(run.end),
                                              static_cast<Real>(trials->step), drifts,
                                              drifts + padded(2 * n), totals.data());
    const double factor = trials->factors[1], *residuals = &totals[simd::kSoftmaxSums];
    sums[0] = {factor * totals[0], factor * totals[1], factor * totals[2]};
    sums[0].correct[1] = totals[3];
    for (int k = 0; k < n; ++k) {
      sums[k].residuals[1] = residuals[k];
      sums[k].bias_slope = -factor * residuals[k];
      sums[k].bias_curvature = factor * residuals[n + k];
    }
  }

  void advance(const Run<Real>& run, const Move* moves) const override {
    const int n = run.n_outputs;
    Real *drifts = scratch_of(run), *totals = drifts + n;
    for (int k = 0; k < n; ++k) {
      drifts[k] = static_cast<Real>(moves[k].to.drift);
      totals[k] = static_cast<Real>(moves[k].totals[1]);
    }
    simd::vector_kernels<Real>().softmax_advance(rows_of(run), run.begin, padded(run.end),
                                                 static_cast<Real>(moves->to.step), drifts, totals,
                                                 moves->wants_curvatures, drifts + padded(2 * n));
  }

  void residuals(const simd::ScoreTile<Real>& tile, const ScoreColumn* columns,
                 LossSums* sums) const override {
    const Index n = tile.n_columns;
    std::vector<Real> numbers(5 * n);
    Real *biases = numbers.data(), *doubt_units = biases + n, *by_class = doubt_units + n;
    for (Index k = 0; k < n; ++k) {
      biases[k] = static_cast<Real>(columns[k].bias);
      doubt_units[k] = static_cast<Real>(columns[k].doubt_unit);
    }
    std::array<double, 2> totals{};
    simd::vector_kernels<Real>().softmax_residuals(
        tile, biases, doubt_units, static_cast<Real>(columns->factor),
        static_cast<Real>(threshold::kChanceOfARival), totals.data(), by_class);
    sums[0].value = columns->factor * totals[0];
    sums[0].correct[1] = totals[1];
    for (Index k = 0; k < n; ++k) {
      sums[k].bias_slope = -by_class[3 * k];
      sums[k].bias_curvature = by_class[3 * k + 1];
      sums[k].residuals[1] = by_class[3 * k + 2];
    }
  }

  // diag(p) - p pᵀ, where the diagonal sums the others, since 1 - p cancels.
  void curvatures(const RowVectors<Real>* outputs, int n_outputs, Index row, BySide<double> factors,
                  double* out) const override {
    Eigen::ArrayXd odds(n_outputs);
    for (int k = 0; k < n_outputs; ++k) odds[k] = outputs[k].q[row];
    odds -= odds.maxCoeff();
    simd::vector_kernels<double>().exp(odds.data(), n_outputs);
    const double weight = factors[1] * outputs->weights[row] / (odds.sum() * odds.sum());
    for (int k = 0; k < n_outputs; ++k) {
      for (int l = 0; l < k; ++l) *out++ = -weight * odds[k] * odds[l];
      *out++ = weight * odds[k] * (odds.head(k).sum() + odds.tail(n_outputs - k - 1).sum());
    }
  }

  Tangent tangent(const LossSums& /*sums*/, BySide<double> factors) const override {
    return {factors[1], 1};
  }

  // The weighted accuracy.
  double score(const LossSums& sums, BySide<double> weights) const override {
    return sums.correct[1] / weights[1];
  }

  static Index padded(Index n) { return round_up(n, simd::kPadding); }

  // Two numbers for each class, and then a block of scores.
  static Real* scratch_of(const Run<Real>& run) {
    return run.scratch.hold(padded(2 * run.n_outputs) + Index{simd::kSoftmaxRows} * run.n_outputs);
  }

  static simd::SoftmaxRows<Real> rows_of(const Run<Real>& run) {
    const RowVectors<Real>& first = run.outputs[0];
    return {first.q,      first.p,       first.r,      run.outputs[1].q - first.q,
            first.labels, first.weights, first.shares, run.n_outputs};
  }
};

}  // namespace centroda::detail
