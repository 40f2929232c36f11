#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "matrix/typed.hpp"
#include "runtime/buffer.hpp"
#include "runtime/workers.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

// Hands one worker the rows of a dense matrix as pointers. Row-major rows are read in place.
// Column-major rows, narrow ones and those to be shifted go through a block of scratch in the
// cache.
template <class In>
class DenseReader {
 public:
  using Real = simd::RealFor<In>;

  // `shift` is null, or is subtracted from every row.
  explicit DenseReader(const MatrixView& x, const Real* shift = nullptr)
      : x_(x), values_(static_cast<const In*>(x.values)), shift_(shift) {}

  static bool in_place(const MatrixView& x, const Real* shift) {
    return !kIsNarrow<In> && x.layout == Layout::row_major && shift == nullptr;
  }

  // Rows in a block of scratch.
  static Index staged_rows(const MatrixView& x) {
    constexpr Index kBytes = 1 << 19;
    const Index rows = kBytes / (x.n_features * Index{sizeof(Real)});
    return std::clamp<Index>(rows / 16 * 16, 16, 4096);
  }

  // Makes rows [begin, end) readable.
  void open(Index begin, Index end) {
    if (in_place(x_, shift_)) return;
    first_row_ = begin;
    stride_ = round_up(x_.n_features, simd::kPadding);
    Real* out = scratch_.hold((end - begin) * stride_);
    if (x_.layout == Layout::column_major) transpose(begin, end - begin, out);
    const auto subtract = simd::matrix_kernels<Real>().dense.subtract;
    for (Index row = begin; row < end; ++row, out += stride_) {
      if (x_.layout == Layout::row_major) {
        const In* values = values_ + row * x_.row_step();
        if constexpr (kIsNarrow<In>) {
          widen(values, x_.n_features, out);
        } else {
          simd::matrix_kernels<In>().dense.subtract(values, shift_, x_.n_features, out);
          continue;
        }
      }
      if (shift_ != nullptr) subtract(out, shift_, x_.n_features, out);
    }
  }

  // An open row, unless rows are read in place.
  const Real* staged(Index row) const { return scratch_.data() + (row - first_row_) * stride_; }

  // Calls body(loops, pointers) for the open rows row_at(0), ..., row_at(count - 1), where count is
  // from 1 to kTileRows. Of the rows after them, `ahead` may be prefetched.
  template <class RowAt, class Body>
  void read(int count, Index ahead, RowAt row_at, Body body) const {
    const auto serve = [&](const auto& loops, const auto* base, Index first, Index stride,
                           Index known) {
      std::array<decltype(base), simd::kTileRows + simd::kLookahead> rows;
      for (Index i = 0; i < count + simd::kLookahead; ++i) {
        rows[i] = base + (row_at(std::min(i, known - 1)) - first) * stride;
      }
      body(loops, rows.data());
    };
    if constexpr (!kIsNarrow<In>) {
      if (in_place(x_, shift_)) {
        return serve(simd::matrix_kernels<In>().dense, values_, 0, x_.row_step(), count + ahead);
      }
    }
    serve(simd::matrix_kernels<Real>().dense, scratch_.data(), first_row_, stride_, count);
  }

 private:
  void transpose(Index begin, Index n_rows, Real* out) {
    const Index step = x_.feature_step();
    if constexpr (kIsNarrow<In>) {
      float* band = columns_.hold(simd::kPadding * n_rows);
      for (Index first = 0; first < x_.n_features; first += simd::kPadding) {
        const Index count = std::min<Index>(simd::kPadding, x_.n_features - first);
        for (Index j = 0; j < count; ++j) {
          widen(values_ + (first + j) * step + begin, n_rows, band + j * n_rows);
        }
        simd::matrix_kernels<float>().dense.transpose(band, n_rows, n_rows, count, out + first,
                                                      stride_);
      }
    } else {
      simd::matrix_kernels<In>().dense.transpose(values_ + begin, step, n_rows, x_.n_features, out,
                                                 stride_);
    }
  }

  MatrixView x_;
  const In* values_;
  const Real* shift_;
  Buffer<Real> scratch_, columns_;
  Index first_row_ = 0, stride_ = 0;
};

}  // namespace centroda::detail
