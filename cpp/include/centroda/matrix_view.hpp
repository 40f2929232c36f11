#pragma once

#include <cstdint>
#include <type_traits>

#include "centroda/export.hpp"

namespace centroda {

using Index = std::int64_t;

/// The last three are for the dense rows of CDA and of logistic regression only.
enum class Scalar { float32, float64, uint8, int8, float16, bfloat16 };

/// The bits of an IEEE half-precision number, and of a float's upper half. Cast a pointer to your
/// own type to one of these, and give it to dense_view.
enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};

enum class Layout { row_major, column_major, csr };

/// A matrix of rows by features that the caller owns. Make one with dense_view or csr_view.
struct MatrixView {
  const void* values = nullptr;
  Scalar scalar = Scalar::float64;
  Layout layout = Layout::row_major;
  Index n_rows = 0;
  Index n_features = 0;

  // CSR only.
  const void* indices = nullptr;  ///< The feature of each value; any order, repeats add up.
  const void* offsets = nullptr;  ///< n_rows + 1 positions in `values`.
  bool wide_indices = false;      ///< Both arrays are int64 rather than int32.
  Index n_values = 0;             ///< The length of `values` and `indices`.

  /// Dense only: the values (not bytes) from the start of one row to that of the next, or of one
  /// column if the layout is column_major. 0 means that there are no gaps.
  Index stride = 0;

  /// Of a dense view, whose entry (i, j) is values[i * row_step() + j * feature_step()].
  Index row_step() const { return layout == Layout::column_major ? 1 : stride_or(n_features); }
  Index feature_step() const { return layout == Layout::column_major ? stride_or(n_rows) : 1; }

 private:
  Index stride_or(Index packed) const { return stride != 0 ? stride : packed; }
};

namespace detail {
template <class T>
constexpr Scalar scalar_of() {
  if constexpr (std::is_same_v<T, float>) {
    return Scalar::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return Scalar::float64;
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    return Scalar::uint8;
  } else if constexpr (std::is_same_v<T, std::int8_t>) {
    return Scalar::int8;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return Scalar::float16;
  } else {
    static_assert(std::is_same_v<T, BFloat16>,
                  "centroda reads float, double, uint8_t, int8_t, Float16 and BFloat16");
    return Scalar::bfloat16;
  }
}
}  // namespace detail

/// `stride` is as in MatrixView. What lies in the gaps is never read.
template <class T>
MatrixView dense_view(const T* values, Index n_rows, Index n_features,
                      Layout layout = Layout::row_major, Index stride = 0) {
  MatrixView view{values, detail::scalar_of<T>(), layout, n_rows, n_features};
  view.stride = stride;
  return view;
}

template <class T, class I>
MatrixView csr_view(const T* values, const I* indices, Index n_values, const I* offsets,
                    Index n_rows, Index n_features) {
  static_assert(std::is_integral_v<I> && std::is_signed_v<I> && sizeof(I) >= 4,
                "CSR indices are int32_t or int64_t");
  MatrixView view = dense_view(values, n_rows, n_features, Layout::csr);
  view.indices = indices;
  view.offsets = offsets;
  view.wide_indices = sizeof(I) == 8;
  view.n_values = n_values;
  return view;
}

/// Throws std::invalid_argument unless the view is safe to read: its sizes are within the limits,
/// its stride is long enough and its CSR arrays are consistent. Every function that takes a view
/// does this itself.
CENTRODA_EXPORT void check(const MatrixView& x);

}  // namespace centroda
