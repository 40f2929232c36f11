#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <vector>

#include "simd/kernels.hpp"

namespace centroda::simd {

// The tables that this processor can run, the baseline first and the widest last.
std::vector<const Kernels*> supported_kernels();

// The widest table, or the one that the environment variable CENTRODA_SIMD names.
const Kernels& kernels();

// The type of the arithmetic on a matrix of In.
template <class In>
using RealFor = std::conditional_t<std::is_same_v<In, double>, double, float>;

template <class In>
const MatrixKernels<In, RealFor<In>>& matrix_kernels(const Kernels& table = kernels()) {
  if constexpr (std::is_same_v<In, float>) {
    return table.float32;
  } else if constexpr (std::is_same_v<In, double>) {
    return table.float64;
  } else {
    static_assert(std::is_same_v<In, std::uint8_t>);
    return table.uint8;
  }
}

template <class In, class I>
const SparseKernels<In, I, RealFor<In>>& sparse_kernels(CsrArrays<In, I> /*of*/,
                                                        const Kernels& table = kernels()) {
  if constexpr (sizeof(I) == 4) {
    return matrix_kernels<In>(table).narrow;
  } else {
    return matrix_kernels<In>(table).wide;
  }
}

template <class Real>
const VectorKernels<Real>& vector_kernels(const Kernels& table = kernels()) {
  if constexpr (std::is_same_v<Real, float>) {
    return table.floats;
  } else {
    return table.doubles;
  }
}

// Pointers to up to a tile of evenly spaced rows, as the loops take them.
template <class Real>
auto row_pointers(Real* first, Index count, Index stride) {
  std::array<Real*, kTileRows + kLookahead> rows;
  for (Index i = 0; i < count + kLookahead; ++i) rows[i] = first + std::min(i, count - 1) * stride;
  return rows;
}

}  // namespace centroda::simd
