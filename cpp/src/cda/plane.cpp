#include "cda/plane.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/random.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

// Each side is dealt by itself, so that no fold takes all of one.
template <class Real>
std::vector<std::int32_t> PlaneScorer<Real>::deal_folds(const RowVectors<Real>& rows, int n_folds,
                                                        std::uint32_t seed, Index stream) {
  if (n_folds == 1) return {};
  std::vector<std::int32_t> folds(rows.n, -1);
  Random random(seed, stream);
  Index dealt = 0;
  for (const int side : {0, 1}) {
    if (rows.size(side) < 2) continue;
    std::int32_t* own = &folds[rows.begin(side)];
    for (Index i = 0; i < rows.size(side); ++i)
      own[i] = static_cast<std::int32_t>(dealt++ % n_folds);
    random.shuffle(own, rows.size(side));
  }
  if (dealt == 0) folds.clear();
  return folds;
}

template <class Real>
simd::Range<Real> PlaneScorer<Real>::turn(const RowVectors<Real>& rows, double angle, Real* out) {
  return simd::vector_kernels<Real>().combine(
      rows.q, rows.p, static_cast<Real>(std::cos(angle * kDegree)),
      static_cast<Real>(std::sin(angle * kDegree)), rows.n, out);
}

template <class Real>
std::optional<OperatingPoint> PlaneScorer<Real>::score(const RowVectors<Real>& rows,
                                                       const std::vector<std::int32_t>& folds,
                                                       double angle, double floor) {
  Real* line = line_.hold(rows.n);
  const Projections<Real> all{line, rows.weights, rows.n_negative, rows.n, turn(rows, angle, line)};
  if (folds.empty()) return finder_.find(all, rows.side_weights, floor);

  const int n_folds = *std::max_element(folds.begin(), folds.end()) + 1;
  OperatingPoint sum;
  for (int fold = 0; fold < n_folds; ++fold) {
    const OperatingPoint point = score_without(all, folds, fold);
    sum = {sum.threshold + point.threshold, sum.score + point.score};
  }
  return OperatingPoint{sum.threshold / n_folds, sum.score / n_folds};
}

template <class Real>
OperatingPoint PlaneScorer<Real>::score_without(const Projections<Real>& all,
                                                const std::vector<std::int32_t>& folds, int fold) {
  Real* values = fold_values_.hold(all.n + 1);
  Real* weights = all.weights ? fold_weights_.hold(all.n + 1) : nullptr;
  Projections<Real> kept{values, weights};
  BySide<double> totals{};
  for (const int side : {0, 1}) {
    kept.n_negative = kept.n;
    for (Index i = side ? all.n_negative : 0; i < (side ? all.n : all.n_negative); ++i) {
      values[kept.n] = all.values[i];
      if (weights != nullptr) {
        weights[kept.n] = all.weights[i];
        totals[side] += folds[i] != fold ? all.weights[i] : 0;
      }
      kept.n += folds[i] != fold;
    }
    if (weights == nullptr) totals[side] = static_cast<double>(kept.n - kept.n_negative);
  }
  kept.range = range_of(values, kept.n);
  return finder_.find(kept, totals, 0).value_or(OperatingPoint{});
}

template class PlaneScorer<float>;
template class PlaneScorer<double>;

}  // namespace centroda::detail
