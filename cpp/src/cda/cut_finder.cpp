#include "cda/cut_finder.hpp"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.hpp"
#include "simd/score.hpp"

namespace centroda::detail {
namespace {

constexpr Index kFewEnoughToSort = 24;

}  // namespace

template <class Real>
std::optional<OperatingPoint> CutFinder<Real>::find(const Projections<Real>& rows,
                                                    BySide<double> totals, double floor) {
  if (!(rows.range.low < rows.range.high)) {
    const double score = simd::performance_score(0.0, totals[0], totals[1], totals[0]);
    if (score < floor) return std::nullopt;
    return OperatingPoint{rows.range.low, score};
  }
  totals_ = totals;
  highest_ = rows.range.high;
  bound_ = floor;
  cuts_.clear();
  search(rows, {0, 0}, 0);

  const auto beaten = [&](const Cut& cut) { return cut.score < bound_ - kTie; };
  cuts_.erase(std::remove_if(cuts_.begin(), cuts_.end(), beaten), cuts_.end());
  if (cuts_.empty()) return std::nullopt;
  const Cut cut = cuts_[cuts_.size() / 2];
  const double lower = cut.above;
  const double upper = simd::vector_kernels<Real>().next_above(rows.values, rows.n, cut.above);
  const double middle = lower / 2 + upper / 2;
  return OperatingPoint{middle < upper ? middle : lower, cut.score};
}

template <class Real>
void CutFinder<Real>::search(const Projections<Real>& rows, BySide<double> below, int depth) {
  Edges edges;
  edges.n_buckets = static_cast<int>(std::clamp<Index>(rows.n / 32 * 8, 16, kMostBuckets));
  const Real width = rows.range.high - rows.range.low;
  const Real scale = static_cast<Real>(edges.n_buckets) / width;
  if (rows.n <= kFewEnoughToSort || depth == kDeepest || !std::isfinite(scale * width)) {
    return try_every_cut(rows, below);
  }
  Level& level = levels_[depth];
  simd::vector_kernels<Real>().bucket(rows.values, rows.n, rows.range.low, scale,
                                      edges.n_buckets - 1, level.buckets.hold(rows.n));
  count(rows, level.buckets.data(), below, edges);
  const auto [first, last] = surviving_buckets(edges);

  // A wide stretch is halved, so that the range always shrinks.
  const int step = edges.n_buckets / 2;
  for (int from = first; from <= last; from += step) {
    const Projections<Real> part = select(rows, from, std::min(from + step - 1, last), level);
    if (part.n > 0) search(part, {edges.below[0][from], edges.below[1][from]}, depth + 1);
  }
}

template <class Real>
void CutFinder<Real>::count(const Projections<Real>& rows, const std::int32_t* buckets,
                            BySide<double> below, Edges& edges) const {
  for (const int side : {0, 1}) {
    const Index begin = side == 0 ? 0 : rows.n_negative, end = side == 0 ? rows.n_negative : rows.n;
    const auto tally = [&](auto zero, auto weight_at) {
      // Two tallies, since neighbouring rows in one bucket would wait for each other.
      decltype(zero) even[kMostBuckets], odd[kMostBuckets], sum = zero;
      std::fill_n(even, edges.n_buckets, zero);
      std::fill_n(odd, edges.n_buckets, zero);
      Index i = begin;
      for (; i + 4 <= end; i += 4) {
        const std::int32_t a = buckets[i], b = buckets[i + 1], c = buckets[i + 2],
                           d = buckets[i + 3];
        even[a] += weight_at(i);
        odd[b] += weight_at(i + 1);
        even[c] += weight_at(i + 2);
        odd[d] += weight_at(i + 3);
      }
      for (; i < end; ++i) even[buckets[i]] += weight_at(i);
      edges.below[side][0] = below[side];
      for (int bucket = 0; bucket < edges.n_buckets; ++bucket) {
        sum += even[bucket] + odd[bucket];
        edges.below[side][bucket + 1] = below[side] + sum;
      }
    };
    if (rows.weights != nullptr) {
      tally(0.0, [&](Index i) { return rows.weights[i]; });
    } else {
      tally(std::int32_t{0}, [](Index) { return 1; });
    }
  }
}

// Raises the bound, and returns the first and last bucket that might reach it.
template <class Real>
std::pair<int, int> CutFinder<Real>::surviving_buckets(const Edges& edges) {
  const int n = edges.n_buckets;
  double positives_above[kMostBuckets + 1], scores[kMostBuckets];
  for (int edge = 0; edge <= n; ++edge) {
    positives_above[edge] = std::max(0.0, totals_[1] - edges.below[1][edge]);
  }
  const double* negatives_below_top = &edges.below[0][1];
  const auto score_all = simd::kernels().scores;
  // The top edge of the last bucket may have no row above it, so it is no cut.
  score_all(positives_above + 1, negatives_below_top, n, totals_[1], totals_[0], scores);
  bound_ = std::max(bound_, Eigen::Map<Eigen::ArrayXd>(scores, n - 1).maxCoeff());

  score_all(positives_above, negatives_below_top, n, totals_[1], totals_[0], scores);
  int first = 0, last = n - 1;
  while (first < n && scores[first] < bound_ - 2 * kTie) ++first;
  while (last > first && scores[last] < bound_ - 2 * kTie) --last;
  return {first, last};
}

template <class Real>
Projections<Real> CutFinder<Real>::select(const Projections<Real>& rows, int first, int last,
                                          Level& level) const {
  std::int32_t* positions = level.positions.hold(rows.n + simd::kPadding);
  Projections<Real> part;
  part.n =
      simd::vector_kernels<Real>().select(level.buckets.data(), rows.n, first, last, positions);
  if (part.n == 0) return part;
  part.n_negative = std::lower_bound(positions, positions + part.n, rows.n_negative) - positions;
  const auto pick = [&](const Real* from, Buffer<Real>& buffer) {
    Real* to = buffer.hold(part.n);
    for (Index i = 0; i < part.n; ++i) to[i] = from[positions[i]];
    return to;
  };
  part.values = pick(rows.values, level.values);
  if (rows.weights != nullptr) part.weights = pick(rows.weights, level.weights);
  part.range = range_of(part.values, part.n);
  return part;
}

template <class Real>
void CutFinder<Real>::try_every_cut(const Projections<Real>& rows, BySide<double> below) {
  entries_.resize(rows.n);
  for (Index i = 0; i < rows.n; ++i) {
    entries_[i] = {rows.values[i], rows.weights ? rows.weights[i] : 1, i >= rows.n_negative};
  }
  if (rows.range.low < rows.range.high) {
    std::sort(entries_.begin(), entries_.end(),
              [](const Entry& a, const Entry& b) { return a.value < b.value; });
  }
  for (Index i = 0; i < rows.n; ++i) {
    const Entry& entry = entries_[i];
    below[entry.side] += entry.weight;
    if ((i + 1 < rows.n && entries_[i + 1].value == entry.value) || entry.value == highest_)
      continue;
    const double score = simd::performance_score(std::max(0.0, totals_[1] - below[1]), below[0],
                                                 totals_[1], totals_[0]);
    if (score < bound_ - kTie) continue;
    bound_ = std::max(bound_, score);
    cuts_.push_back({entry.value, score});
  }
}

template class CutFinder<float>;
template class CutFinder<double>;

}  // namespace centroda::detail
