#pragma once

// Matrix products on the library's own loops, for use inside parallel regions. They serve the
// fitted models, which have no BLAS, and the tiles of pairs: handing each tile to BLAS and back
// makes two pools of threads take turns, and each spins on the cores while the other works.

#include <algorithm>
#include <array>

#include "lfda/blas.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail::lfda {

// How many directions or sums go to one call of the loops.
constexpr Index kGroup = 48;

template <class Real>
using GroupTile = Eigen::Matrix<Real, simd::kTileRows, kGroup>;

using simd::row_pointers;

// out[i * n_directions + k] = rows[i] · directions[k], for up to a tile of rows.
template <class Real>
void project_block(const Real* rows, Index n_rows, Index stride, const Real* directions,
                   Index n_directions, Index n_features, Real* out) {
  const auto pointers = row_pointers(rows, n_rows, stride);
  GroupTile<Real> tile;
  for (Index first = 0; first < n_directions; first += kGroup) {
    const Index count = std::min(kGroup, n_directions - first);
    const auto group = row_pointers(directions + first * n_features, count, n_features);
    simd::matrix_kernels<Real>().dense.project(pointers.data(), static_cast<int>(n_rows),
                                               group.data(), static_cast<int>(count), n_features,
                                               tile.data());
    for (Index i = 0; i < n_rows; ++i) {
      for (Index k = 0; k < count; ++k) {
        out[i * n_directions + first + k] = tile(i, k);
      }
    }
  }
}

// sums += a bᵀ, where a and b have up to a tile of columns. The columns of `sums` are `sum_stride`
// apart, which is padded as the loops need.
template <class Real>
void add_product(const Eigen::Ref<const Dense<Real>>& a, const Eigen::Ref<const Dense<Real>>& b,
                 Real* sums, Index sum_stride) {
  const auto& loops = simd::matrix_kernels<Real>().dense;
  const auto rows = row_pointers(a.data(), a.cols(), a.outerStride());
  GroupTile<Real> weights;
  std::array<Real*, kGroup> group{};
  for (Index first = 0; first < b.rows(); first += kGroup) {
    const Index count = std::min(kGroup, b.rows() - first);
    loops.transpose(b.data() + first, b.outerStride(), count, b.cols(), weights.data(),
                    simd::kTileRows);
    for (Index k = 0; k < count; ++k) group[k] = sums + (first + k) * sum_stride;
    loops.accumulate(rows.data(), static_cast<int>(a.cols()), weights.data(),
                     static_cast<int>(count), 0, a.rows(), group.data());
  }
}

}  // namespace centroda::detail::lfda
