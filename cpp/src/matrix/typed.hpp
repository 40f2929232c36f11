#pragma once

// From a view's run-time types to templates.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "centroda/matrix_view.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

// A narrow type has no loops of its own, and is widened to float on its way into the cache.
template <class In>
constexpr bool kIsNarrow = std::is_enum_v<In> || std::is_same_v<In, std::int8_t>;

inline bool is_narrow(Scalar scalar) { return scalar >= Scalar::int8; }

[[noreturn]] void refuse_narrow_values();

// Calls body with a zero of the type in which a matrix of this type is trained.
template <class Body>
decltype(auto) with_real(Scalar scalar, Body&& body) {
  return scalar == Scalar::float64 ? body(double{}) : body(float{});
}

// Calls body with the view's values as a typed pointer. Narrow types are refused.
template <class Body>
decltype(auto) with_values(const MatrixView& x, Body&& body) {
  if (x.scalar == Scalar::float32) return body(static_cast<const float*>(x.values));
  if (x.scalar == Scalar::float64) return body(static_cast<const double*>(x.values));
  if (x.scalar != Scalar::uint8) refuse_narrow_values();
  return body(static_cast<const std::uint8_t*>(x.values));
}

// The same for a body that can read narrow types too.
template <class Body>
decltype(auto) with_any_values(const MatrixView& x, Body&& body) {
  if (x.scalar == Scalar::int8) return body(static_cast<const std::int8_t*>(x.values));
  if (x.scalar == Scalar::float16) return body(static_cast<const Float16*>(x.values));
  if (x.scalar == Scalar::bfloat16) return body(static_cast<const BFloat16*>(x.values));
  return with_values(x, body);
}

template <class In>
void widen(const In* values, Index n, float* out) {
  const simd::WideningKernels& loops = simd::kernels().widening;
  if constexpr (std::is_same_v<In, Float16>) {
    loops.float16(values, n, out);
  } else if constexpr (std::is_same_v<In, BFloat16>) {
    loops.bfloat16(values, n, out);
  } else {
    loops.int8(values, n, out);
  }
}

template <class In>
double value_of(In stored) {
  if constexpr (std::is_enum_v<In>) {
    float value = 0;
    widen(&stored, 1, &value);
    return value;
  } else {
    return stored;
  }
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

// Calls body with the typed arrays of a CSR view.
template <class Body>
decltype(auto) with_csr(const MatrixView& x, Body&& body) {
  return with_values(x, [&](auto* values) { return with_csr(x, values, body); });
}

// The same for a body whose arithmetic is in Real, as that of the view must be.
template <class Real, class Body>
void with_csr_in(const MatrixView& x, Body&& body) {
  if constexpr (std::is_same_v<Real, float>) {
    if (x.scalar == Scalar::uint8)
      return with_csr(x, static_cast<const std::uint8_t*>(x.values), body);
  }
  with_csr(x, static_cast<const Real*>(x.values), body);
}

inline Index stored_values(const MatrixView& x) {
  return x.layout == Layout::csr ? x.n_values : x.n_rows * x.n_features;
}

template <class T>
bool all_finite(const T* values, Index count) {
  return std::all_of(values, values + count, [](T value) { return std::isfinite(value); });
}

// Of a view without gaps.
inline bool all_finite(const MatrixView& x) {
  return with_values(x, [&](auto* values) { return all_finite(values, stored_values(x)); });
}

inline bool is_packed_by_rows(const MatrixView& x) {
  return x.layout == Layout::row_major && x.row_step() == x.n_features;
}

inline Index bytes_per_value(const MatrixView& x) {
  return with_any_values(x, [](auto* values) { return Index{sizeof *values}; });
}

}  // namespace centroda::detail
