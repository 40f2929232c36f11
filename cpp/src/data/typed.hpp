#pragma once

// From a view's run-time types to templates.

#include <cstdint>

#include "centroda/matrix_view.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

// Calls body with the view's values as a typed pointer.
template <class Body>
decltype(auto) with_values(const MatrixView& x, Body&& body) {
  if (x.scalar == Scalar::float32) return body(static_cast<const float*>(x.values));
  if (x.scalar == Scalar::float64) return body(static_cast<const double*>(x.values));
  return body(static_cast<const std::uint8_t*>(x.values));
}

// Calls body with the typed arrays of a CSR view whose values are `values`.
template <class In, class Body>
decltype(auto) with_csr(const MatrixView& x, const In* values, Body&& body) {
  const auto arrays = [&](auto index) {
    using I = decltype(index);
    return simd::CsrArrays<In, I>{values, static_cast<const I*>(x.indices),
                                  static_cast<const I*>(x.offsets)};
  };
  if (x.wide_indices) return body(arrays(std::int64_t{}));
  return body(arrays(std::int32_t{}));
}

inline Index stored_values(const MatrixView& x) {
  return x.layout == Layout::csr ? x.n_values : x.n_rows * x.n_features;
}

inline bool is_packed_by_rows(const MatrixView& x) {
  return x.layout == Layout::row_major && x.row_step() == x.n_features;
}

inline Index bytes_per_value(const MatrixView& x) {
  return with_values(x, [](auto* values) { return Index{sizeof *values}; });
}

}  // namespace centroda::detail
