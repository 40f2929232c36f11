#pragma once

#include <optional>
#include <vector>

#include "cda/cut_finder.hpp"

namespace centroda::detail {

constexpr double kDegree = 3.14159265358979323846 / 180;

// Scores the lines q cos θ + p sin θ of a problem from its cached projections. One for each thread.
template <class Real>
class PlaneScorer {
 public:
  // Each row's fold, or -1 for a row never left out; empty for a single fold.
  static std::vector<std::int32_t> deal_folds(const RowVectors<Real>& rows, int n_folds,
                                              std::uint32_t seed, Index stream);

  // The operating point at an angle in degrees, averaged over the folds. It may return nothing if
  // the score is below `floor`.
  std::optional<OperatingPoint> score(const RowVectors<Real>& rows,
                                      const std::vector<std::int32_t>& folds, double angle,
                                      double floor);

  // Turns q by the angle, with exactly the arithmetic that was scored.
  static simd::Range<Real> turn(const RowVectors<Real>& rows, double angle, Real* out);

 private:
  OperatingPoint score_without(const Projections<Real>& all, const std::vector<std::int32_t>& folds,
                               int fold);

  CutFinder<Real> finder_;
  Buffer<Real> line_, fold_values_, fold_weights_;
};

}  // namespace centroda::detail
