#pragma once

#include <algorithm>
#include <array>

#include "matrix/typed.hpp"
#include "runtime/buffer.hpp"
#include "runtime/workers.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

// Hands one worker the rows of a dense matrix as pointers. Row-major rows are read in place.
// Column-major rows, narrow ones and those to be shifted go through a block of scratch in the
// cache. Real is the type in which the matrix is trained, or double.
template <class Real>
class DenseReader {
 public:
  // `shift` is null, or is subtracted from every row.
  explicit DenseReader(const MatrixView& x, const Real* shift = nullptr) : x_(x), shift_(shift) {}

  bool in_place() const {
    const bool has_loops = sizeof(Real) == 8 ? x_.scalar == Scalar::float64 : !is_narrow(x_.scalar);
    return has_loops && x_.layout == Layout::row_major && shift_ == nullptr;
  }

  // Rows in a block of scratch.
  Index staged_rows() const {
    constexpr Index kBytes = 1 << 19;
    const Index rows = kBytes / (x_.n_features * Index{sizeof(Real)});
    return std::clamp<Index>(rows / 16 * 16, 16, 4096);
  }

  // Makes rows [begin, end) readable.
  void open(Index begin, Index end) {
    if (in_place()) return;
    first_row_ = begin;
    stride_ = round_up(x_.n_features, simd::kPadding);
    with_any_values(x_, [&](auto* values) {
      if constexpr (std::is_same_v<simd::RealFor<std::decay_t<decltype(*values)>>, Real>) {
        stage(values + begin * x_.row_step(), end - begin, scratch_.hold((end - begin) * stride_));
      } else if constexpr (std::is_same_v<Real, double>) {
        stage_in_double(values + begin * x_.row_step(), end - begin,
                        scratch_.hold((end - begin) * stride_));
      }
    });
  }

  // For a row of a row-major matrix that is far from the last.
  void prefetch(Index row) const {
    const Index size = bytes_per_value(x_);
    const char* first = static_cast<const char*>(x_.values) + row * x_.row_step() * size;
    for (Index at = 0; at < std::min<Index>(x_.n_features * size, 4096); at += 64)
      __builtin_prefetch(first + at);
  }

  // An open row, unless rows are read in place.
  const Real* staged(Index row) const { return scratch_.data() + (row - first_row_) * stride_; }

  // Calls body(loops, pointers) for the open rows row_at(0), ..., row_at(count - 1), where count is
  // from 1 to kTileRows. Of the rows after them, `ahead` may be prefetched.
  template <class RowAt, class Body>
  void read(int count, Index ahead, RowAt row_at, Body body) const {
    const bool stays = in_place();
    const Index first = stays ? 0 : first_row_, stride = stays ? x_.row_step() : stride_;
    const Index known = stays ? count + ahead : count;
    const auto serve = [&](const auto* base) {
      std::array<decltype(base), simd::kTileRows + simd::kLookahead> rows;
      for (Index i = 0; i < count + simd::kLookahead; ++i) {
        rows[i] = base + (row_at(std::min(i, known - 1)) - first) * stride;
      }
      body(simd::matrix_kernels<std::decay_t<decltype(*base)>>().dense, rows.data());
    };
    if constexpr (std::is_same_v<Real, float>) {
      if (stays && x_.scalar == Scalar::uint8)
        return serve(static_cast<const std::uint8_t*>(x_.values));
    }
    serve(stays ? static_cast<const Real*>(x_.values) : scratch_.data());
  }

 private:
  template <class In>
  void stage(const In* values, Index n_rows, Real* out) {
    if (x_.layout == Layout::column_major) transpose(values, n_rows, out);
    const auto subtract = simd::matrix_kernels<Real>().dense.subtract;
    for (Index row = 0; row < n_rows; ++row, out += stride_) {
      if (x_.layout == Layout::row_major) {
        const In* own = values + row * x_.row_step();
        if constexpr (kIsNarrow<In>) {
          widen(own, x_.n_features, out);
        } else {
          simd::matrix_kernels<In>().dense.subtract(own, shift_, x_.n_features, out);
          continue;
        }
      }
      if (shift_ != nullptr) subtract(out, shift_, x_.n_features, out);
    }
  }

  template <class In>
  void stage_in_double(const In* values, Index n_rows, double* out) const {
    const Index step = x_.feature_step();
    for (Index row = 0; row < n_rows; ++row, values += x_.row_step(), out += stride_) {
      for (Index j = 0; j < x_.n_features; ++j)
        out[j] = value_of(values[j * step]) - (shift_ ? shift_[j] : 0);
    }
  }

  template <class In>
  void transpose(const In* values, Index n_rows, Real* out) {
    const Index step = x_.feature_step();
    if constexpr (kIsNarrow<In>) {
      float* band = columns_.hold(simd::kPadding * n_rows);
      for (Index first = 0; first < x_.n_features; first += simd::kPadding) {
        const Index count = std::min<Index>(simd::kPadding, x_.n_features - first);
        for (Index j = 0; j < count; ++j)
          widen(values + (first + j) * step, n_rows, band + j * n_rows);
        simd::matrix_kernels<float>().dense.transpose(band, n_rows, n_rows, count, out + first,
                                                      stride_);
      }
    } else {
      simd::matrix_kernels<In>().dense.transpose(values, step, n_rows, x_.n_features, out, stride_);
    }
  }

  MatrixView x_;
  const Real* shift_;
  Buffer<Real> scratch_, columns_;
  Index first_row_ = 0, stride_ = 0;
};

}  // namespace centroda::detail
