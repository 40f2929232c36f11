#pragma once

// A copy of dense rows in 16-bit integers. A pass over it reads half the bytes of float32 and does
// twice the products in an instruction, in whatever layout and type X came.

#include <algorithm>
#include <array>

#include "centroda/detail/fit.hpp"
#include "prepare/scaling.hpp"
#include "runtime/buffer.hpp"
#include "runtime/workers.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

// Each row is (x - origin) · scale, as a compact vector (see simd/kernels.hpp).
class CompactRows {
 public:
  // The variance that rounding adds to the product of a unit direction with a normalised row:
  // 1/12 of a step squared, for a step of 2^-15.
  static constexpr double kNoise = 1.0 / 12 / (1 << 30);

  // Reads these rising rows of X once, in order, and numbers them from 0.
  CompactRows(const MatrixView& x, Indices rows, const Scaling& scaling, Workers& workers);

  static Index stride_for(Index n_features) {
    return round_up(n_features + 2, simd::kCompactPadding);
  }
  static Index bytes_for(const MatrixView& x) { return 2 * x.n_rows * stride_for(x.n_features); }

  // Whether the copy is about as exact for rows under this scaling as under its own.
  bool suits(const Scaling& scaling) const;

  const std::vector<double>& origin() const { return origin_; }
  // 0 for a feature that the copy lacks.
  const std::vector<double>& inverse_scale() const { return inverse_scale_; }

  // As DenseReader's.
  void open(Index /*begin*/, Index /*end*/) const {}
  template <class RowAt, class Body>
  void read(int count, Index ahead, RowAt row_at, Body body) const {
    std::array<const std::int16_t*, simd::kTileRows + simd::kCompactLookahead + 1> rows;
    for (Index i = 0; i <= count + simd::kCompactLookahead; ++i) {
      rows[i] = values_.data() + row_at(std::min(i, count + ahead - 1)) * stride_;
    }
    body(simd::kernels().compact, rows.data());
  }

 private:
  template <class Real>
  void fill(const MatrixView& x, Indices rows, const Scaling& scaling, Workers& workers);

  Budget::Hold memory_;
  Index stride_;
  Buffer<std::int16_t> values_;
  std::vector<double> origin_, inverse_scale_;
};

}  // namespace centroda::detail
