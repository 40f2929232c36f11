#pragma once

// Between the doubles of a direction and the type that a pass computes in. The last few values are
// a vector too. A compiler's own loops would fuse a product or not by where the arrays lie.

#include "simd/vec.hpp"

namespace centroda::simd {
namespace {

template <class Real>
void to_doubles(const Real* values, const double* scale, Index n, bool adds, double* out) {
  constexpr int W = kWidth<double>;
  const auto result = [&](Index j, auto load_at) __attribute__((always_inline)) {
    return multiply_add(load_at(values + j), scale ? load_at(scale + j) : broadcast(1.0),
                        adds ? load_at(out + j) : Vec<double>{});
  };
  Index j = 0;
  for (; j + W <= n; j += W) store(out + j, result(j, [](auto* at) { return load<double>(at); }));
  if (const int rest = static_cast<int>(n - j)) {
    const auto load_rest = [rest](auto* at) { return load_first<double>(at, rest); };
    store_first(out + j, result(j, load_rest), rest);
  }
}

template <class Real>
double from_doubles(const double* values, double gain, const double* scale, const double* centre,
                    Index n, Real* out) {
  constexpr int W = kWidth<double>;
  Vec<double> sums = {};
  const auto convert = [&](Index j, auto load_at, Real* to) __attribute__((always_inline)) {
    const Vec<double> exact = gain * load_at(values + j) * load_at(scale + j);
    store(to, __builtin_convertvector(exact, Vec<Real, W>));
    sums = multiply_add(load<double>(to), load_at(centre + j), sums);
  };
  Index j = 0;
  for (; j + W <= n; j += W) convert(j, [](auto* at) { return load<double>(at); }, out + j);
  if (const int rest = static_cast<int>(n - j)) {
    Real last[W];
    convert(j, [rest](auto* at) { return load_first<double>(at, rest); }, last);
    __builtin_memcpy(out + j, last, rest * sizeof(Real));
  }
  return sum_each<double, 1>(&sums)[0];
}

}  // namespace
}  // namespace centroda::simd
