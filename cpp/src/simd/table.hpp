#pragma once

// The table of loops, compiled once by each instruction set's unit.

#include "simd/compact_loops.hpp"
#include "simd/dense_loops.hpp"
#include "simd/precision_loops.hpp"
#include "simd/softmax_loops.hpp"
#include "simd/sparse_loops.hpp"
#include "simd/vector_loops.hpp"
#include "simd/widening_loops.hpp"

namespace centroda::simd {
namespace {

template <class In, class Real>
constexpr MatrixKernels<In, Real> kMatrixKernels = {
    {project_dense, accumulate_dense, dense_moments, dense_deviations, dense_lengths,
     subtract_shift, transpose_columns},
    {project_sparse, accumulate_sparse},
    {project_sparse, accumulate_sparse}};

template <class Real>
constexpr VectorKernels<Real> kVectorKernels = {logistic_sums,
                                                logistic_derivatives,
                                                combine_vectors,
                                                bucket_values,
                                                select_buckets,
                                                least_above,
                                                in_place<Real, exp_of_negative<Real>>,
                                                in_place<Real, log_of_positive<Real>>,
                                                softmax_sums,
                                                softmax_advance,
                                                softmax_residuals,
                                                dot_product,
                                                add_multiple,
                                                make_compact,
                                                to_doubles,
                                                from_doubles};

template <bool Fused = false>
constexpr Kernels make_table(const char* name) {
  return {name,
          kMatrixKernels<float, float>,
          kMatrixKernels<double, double>,
          kMatrixKernels<std::uint8_t, float>,
          {widen_int8, widen_float16, widen_bfloat16},
          kCompactKernels<Fused>,
          kVectorKernels<float>,
          kVectorKernels<double>,
          performance_scores,
          count_gaps};
}

}  // namespace
}  // namespace centroda::simd
