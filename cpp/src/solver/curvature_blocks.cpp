#include "solver/curvature_blocks.hpp"

#include <cmath>

#include "runtime/workers.hpp"
#include "simd/dispatch.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// Σ weight (z - centre)(z - centre)ᵀ, in rows that are `stride` apart.
std::vector<float> sum_squares(const DoubtfulRows& rows, Index slot, const float* centre,
                               Index stride) {
  using simd::kTileRows;
  const auto rank = static_cast<Index>(rows.directions.size());
  const std::vector<DoubtfulRows::Entry>& entries = rows.entries[slot];
  std::vector<float> sums(rank * stride);
  const Buffer<float> apart(kTileRows * stride), tile(rank * kTileRows);
  const auto outs = simd::row_pointers(sums.data(), rank, stride);
  for (Index first = 0; first < static_cast<Index>(entries.size()); first += kTileRows) {
    const auto count = static_cast<int>(std::min<Index>(kTileRows, entries.size() - first));
    for (Index i = 0; i < count; ++i) {
      const auto [row, weight] = entries[first + i];
      as_array(apart.data() + i * stride, rank) =
          (as_array(&rows.coordinates[row * rank], rank) - as_array(centre, rank)) *
          std::sqrt(weight);
      for (Index j = 0; j < rank; ++j)
        tile.data()[j * kTileRows + i] = apart.data()[i * stride + j];
    }
    const auto ins = simd::row_pointers<const float>(apart.data(), count, stride);
    for (Index top = 0; top < rank; top += simd::kPadding) {  // only the lower triangle
      const Index bottom = std::min<Index>(top + simd::kPadding, rank);
      simd::matrix_kernels<float>().dense.accumulate(
          ins.data(), count, tile.data() + top * kTileRows, static_cast<int>(bottom - top), 0,
          bottom, &outs[top]);
    }
  }
  return sums;
}

}  // namespace

// The factor is found a column at a time, so that its products are one call of an inner loop.
CurvatureBlock::CurvatureBlock(const DoubtfulRows& rows, Index slot, const float* centre,
                               const Eigen::ArrayXf& usual, double lambda)
    : size_(usual.size()) {
  const Index stride = round_up(size_, simd::kPadding);
  std::vector<float> square = sum_squares(rows, slot, centre, stride);
  const auto all = simd::row_pointers<const float>(square.data(), size_, stride);
  float products[simd::kTileRows] = {};
  factor_.reserve(size_ * (size_ + 1) / 2);
  for (Index j = 0; j < size_; ++j) {
    float* column = &square[j * stride + j];
    if (j > 0) {
      simd::matrix_kernels<float>().dense.project(&all[j], static_cast<int>(size_ - j), &all[j], 1,
                                                  j, products);
    }
    const auto least = static_cast<float>(lambda + threshold::kUsualShare * usual[j]);
    *column = std::sqrt(std::max(*column - products[0], 0.0F) + least);
    const float inverse = 1 / *column;
    for (Index i = 1; i < size_ - j; ++i)
      column[i * stride] = (column[i * stride] - products[i]) * inverse;
    factor_.insert(factor_.end(), column - j, column);
    factor_.push_back(inverse);
  }
}

void CurvatureBlock::solve_lower(float* v) const {
  const auto dot = simd::vector_kernels<float>().dot;
  const float* row = factor_.data();
  for (Index i = 0; i < size_; row += ++i)
    v[i] = (v[i] - static_cast<float>(dot(row, v, i))) * row[i];
}

void CurvatureBlock::solve_upper(float* v) const {
  const auto add = simd::vector_kernels<float>().add;
  const float* row = factor_.data() + factor_.size();
  for (Index i = size_; i-- > 0;) {
    row -= i + 1;
    v[i] *= row[i];
    add(-v[i], row, i, v);
  }
}

}  // namespace centroda::detail
