#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "centroda/matrix_view.hpp"
#include "runtime/buffer.hpp"
#include "runtime/workers.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

// Hands one worker the rows of a dense matrix as pointers. Row-major rows are read in place.
// Column-major rows, and rows to be shifted, go through a block of scratch in the cache.
template <class In>
class DenseReader {
 public:
  using Real = simd::RealFor<In>;

  // `shift` is null, or is subtracted from every row.
  explicit DenseReader(const MatrixView& x, const Real* shift = nullptr)
      : x_(x), values_(static_cast<const In*>(x.values)), shift_(shift) {}

  static bool in_place(const MatrixView& x, const Real* shift) {
    return x.layout == Layout::row_major && shift == nullptr;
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
    const auto& loops = simd::matrix_kernels<In>().dense;
    if (x_.layout == Layout::column_major) {
      loops.transpose(values_ + begin, x_.feature_step(), end - begin, x_.n_features, out, stride_);
    }
    if (shift_ == nullptr) return;
    for (Index row = begin; row < end; ++row, out += stride_) {
      if (x_.layout == Layout::row_major) {
        loops.subtract(values_ + row * x_.row_step(), shift_, x_.n_features, out);
      } else {
        simd::matrix_kernels<Real>().dense.subtract(out, shift_, x_.n_features, out);
      }
    }
  }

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
    if (in_place(x_, shift_)) {
      serve(simd::matrix_kernels<In>().dense, values_, 0, x_.row_step(), count + ahead);
    } else {
      serve(simd::matrix_kernels<Real>().dense, scratch_.data(), first_row_, stride_, count);
    }
  }

 private:
  MatrixView x_;
  const In* values_;
  const Real* shift_;
  Buffer<Real> scratch_;
  Index first_row_ = 0, stride_ = 0;
};

}  // namespace centroda::detail
