#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include "loss/loss.hpp"
#include "simd/kernels.hpp"
#include "simd/score.hpp"

namespace centroda::detail {

// A falling function of the margin, which is a row's score times the sign of its side. With r the
// slope negated, the gradient is Σ weight · sign · r · x. At the best bias both sides have the same
// mass Σ weight · r, so the gradient is that mass times the difference of two weighted centroids.
template <class Real>
class MarginLoss : public Loss<Real> {
 public:
  // For n rows of one sign. It also writes each row's weight times r.
  virtual simd::MarginSums sum_rows(const Real* q, const Real* p, const Real* weights, Index n,
                                    Real sign, Real step, Real shift, Real* r) const = 0;
  // The derivatives where sum_rows wrote r · factor, for a loss that can tell them from that.
  virtual std::optional<simd::MarginSums> resume_rows(const Real* /*r*/, const Real* /*p*/,
                                                      const Real* /*weights*/, Index /*n*/,
                                                      Real /*factor*/) const {
    return {};
  }

  void evaluate(const Run<Real>& run, const Trial* trial, LossSums* sums) const final {
    const RowVectors<Real>& own = *run.outputs;
    const double sign = run.side == 0 ? -1 : 1, factor = trial->factors[run.side];
    const Index n = run.end - run.begin;
    Real* r = own.r + run.begin;
    const Real *p = own.p + run.begin, *weights = own.weights ? own.weights + run.begin : nullptr;
    std::optional<simd::MarginSums> known;
    if (const double total = trial->resumes[run.side]; total > 0)
      known = resume_rows(r, p, weights, n, static_cast<Real>(sign * total));
    const simd::MarginSums part =
        known ? *known
              : sum_rows(own.q + run.begin, p, weights, n, static_cast<Real>(sign),
                         static_cast<Real>(trial->step), offset_of(*trial), r);
    *sums = {factor * part.loss,      -factor * sign * part.rp, factor * part.hpp,
             -factor * sign * part.r, factor * part.h,          factor * part.hp};
    sums->residuals[run.side] = part.r;
    sums->correct[run.side] = part.correct;
  }

  // Each side's r gets a sum of ±1. From w = 0 the next direction is therefore CDB0.
  void advance(const Run<Real>& run, const Move* move) const final {
    const RowVectors<Real>& own = *run.outputs;
    const Index n = run.end - run.begin;
    as_array(own.q + run.begin, n) +=
        as_array(own.p + run.begin, n) * static_cast<Real>(move->to.step) + offset_of(move->to);
    as_array(own.r + run.begin, n) *=
        static_cast<Real>((run.side == 0 ? -1 : 1) / move->totals[run.side]);
  }

  void residuals(const simd::ScoreTile<Real>& tile, const ScoreColumn* columns,
                 LossSums* sums) const final {
    const auto weights = as_array(tile.weights, tile.n_rows);
    for (Index k = 0; k < tile.n_columns; ++k) {
      const auto [bias, factor, doubt_unit, side] = columns[k];
      const double sign = side == 0 ? -1 : 1;
      Real* scores = tile.scores + k * simd::kTileRows;
      const simd::MarginSums part =
          sum_rows(scores, scores, tile.weights, tile.n_rows, static_cast<Real>(sign), 0,
                   static_cast<Real>(bias), scores);
      sums[k] = {factor * part.loss, 0, 0, -factor * sign * part.r, factor * part.h};
      sums[k].residuals[1] = factor * part.r;
      sums[k].correct[side] = part.correct;
      auto r = as_array(scores, tile.n_rows);
      as_array(tile.doubts, tile.n_rows) += r * static_cast<Real>(factor * doubt_unit);
      if (tile.curvatures != nullptr) {
        auto h = as_array(tile.curvatures + k * simd::kTileRows, tile.n_rows);
        h = r * (1 - r / weights.max(std::numeric_limits<Real>::min())) * static_cast<Real>(factor);
      }
      r *= static_cast<Real>(factor * sign);
    }
  }

  void curvatures(const RowVectors<Real>* own, int /*n_outputs*/, Index row, BySide<double> factors,
                  double* out) const final {
    const int side = row >= own->n_negative;
    Real zero = 0, unused = 0;
    *out =
        factors[side] * sum_rows(own->q + row, &zero, own->weights ? own->weights + row : nullptr,
                                 1, side == 0 ? -1 : 1, 0, 0, &unused)
                            .h;
  }

  // The masses are never quite equal. A loss that is at least 0 also lies above any fraction of a
  // tangent, so the heavier side's are scaled down until the bias drops out.
  Tangent tangent(const LossSums& sums, BySide<double> factors) const final {
    const auto [light, heavy] =
        std::minmax({factors[0] * sums.residuals[0], factors[1] * sums.residuals[1]});
    return {light, light > 0 ? light / heavy : 0};
  }

  double score(const LossSums& sums, BySide<double> weights) const final {
    return simd::performance_score(std::min(sums.correct[1], weights[1]),
                                   std::min(sums.correct[0], weights[0]), weights[1], weights[0]);
  }

 private:
  static Real offset_of(const Trial& trial) {
    return static_cast<Real>(trial.step * trial.drift + trial.shift);
  }
};

}  // namespace centroda::detail
