#pragma once

#include <array>
#include <optional>
#include <vector>

#include "centroda/operating_point.hpp"
#include "loss/loss.hpp"
#include "runtime/buffer.hpp"
#include "simd/kernels.hpp"

namespace centroda::detail {

constexpr double kTie = 1e-12;  // scores this close differ only by rounding

// Projections with the negatives first. `weights` is null for ones.
template <class Real>
struct Projections {
  const Real* values = nullptr;
  const Real* weights = nullptr;
  Index n_negative = 0, n = 0;
  simd::Range<Real> range{};
};

// The exact operating point, without sorting most of the rows.
//
// The score rises with both true positives and true negatives. In a histogram, each edge is a real
// cut and so a lower bound, and a bucket's best case takes its negatives below the cut and its
// positives above it. Only buckets whose best case reaches the bound are looked at more closely.
template <class Real>
class CutFinder {
 public:
  // `totals` is the weight of each side, and sums of the weights must be exact: see
  // round_for_exact_sums. Returns nothing if no cut scores at least `floor`.
  std::optional<OperatingPoint> find(const Projections<Real>& rows, BySide<double> totals,
                                     double floor);

 private:
  static constexpr int kMostBuckets = 256, kDeepest = 12;

  struct Level {
    Buffer<std::int32_t> buckets, positions;
    Buffer<Real> values, weights;
  };
  // The weight of each side under each edge.
  struct Edges {
    int n_buckets;
    BySide<std::array<double, kMostBuckets + 1>> below;
  };
  struct Cut {
    Real above;  // the cut lies just above this value
    double score;
  };
  struct Entry {
    Real value, weight;
    int side;
  };

  // `below` is the weight of the rows that lie under all of `rows`.
  void search(const Projections<Real>& rows, BySide<double> below, int depth);
  void count(const Projections<Real>& rows, const std::int32_t* buckets, BySide<double> below,
             Edges& edges) const;
  std::pair<int, int> surviving_buckets(const Edges& edges);
  Projections<Real> select(const Projections<Real>& rows, int first, int last, Level& level) const;
  void try_every_cut(const Projections<Real>& rows, BySide<double> below);

  BySide<double> totals_{};
  Real highest_ = 0;
  double bound_ = 0;
  std::vector<Cut> cuts_;  // rising
  std::vector<Entry> entries_;
  std::array<Level, kDeepest> levels_;
};

// The least and the greatest of some values.
template <class Real>
simd::Range<Real> range_of(const Real* values, Index n) {
  const Eigen::Map<const Eigen::Array<Real, Eigen::Dynamic, 1>> array(values, n);
  return {array.minCoeff(), array.maxCoeff()};
}

}  // namespace centroda::detail
