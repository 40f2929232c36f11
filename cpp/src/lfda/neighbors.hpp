#pragma once

#include <algorithm>
#include <limits>

#include "lfda/blas.hpp"

namespace centroda::detail::lfda {

// For each row, the least few of the squared distances that it has been offered. The order of the
// offers does not matter. Threads may make offers to different rows.
template <class Real>
class Neighbors {
 public:
  Neighbors(Index n_rows, Index count)
      : heaps_(Dense<Real>::Constant(count, n_rows, kInfinity)),
        farthest_(Values<Real>::Constant(n_rows, kInfinity)) {}

  // Offers products[j] + lengths[j] + length to `row`, for each j in [0, n).
  void offer_to_one(Index row, const Real* products, const Real* lengths, Real length, Index n) {
    for (Index j = 0; j < n; j += kRun) {
      const bool whole = j + kRun <= n;
      if (whole && (Run(products + j) + Run(lengths + j)).minCoeff() + length >= farthest_[row]) {
        continue;
      }
      for (Index at = j; at < std::min(j + kRun, n); ++at) {
        offer(row, products[at] + lengths[at] + length);
      }
    }
  }

  // Offers the same distances, each to its own row first + j.
  void offer_to_each(Index first, const Real* products, const Real* lengths, Real length, Index n) {
    const Real* farthest = farthest_.data() + first;
    for (Index j = 0; j < n; j += kRun) {
      const bool whole = j + kRun <= n;
      if (whole &&
          (Run(products + j) + Run(lengths + j) + length - Run(farthest + j)).minCoeff() >= 0) {
        continue;
      }
      for (Index at = j; at < std::min(j + kRun, n); ++at) {
        offer(first + at, products[at] + lengths[at] + length);
      }
    }
  }

  // The greatest of the distances that each row has kept.
  const Values<Real>& farthest() const { return farthest_; }

 private:
  static constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
  // Most offers are turned down, so they are first tried a run at a time.
  static constexpr Index kRun = 16;
  using Run = Eigen::Map<const Eigen::Array<Real, kRun, 1>>;

  void offer(Index row, Real distance) {
    if (distance >= farthest_[row]) return;
    Real *begin = heaps_.col(row).data(), *end = begin + heaps_.rows();
    std::pop_heap(begin, end);
    end[-1] = distance;
    std::push_heap(begin, end);
    farthest_[row] = *begin;
  }

  Dense<Real> heaps_;
  Values<Real> farthest_;
};

}  // namespace centroda::detail::lfda
