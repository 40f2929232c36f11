#pragma once

#include "backend/batch.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail {

// The inner product of vectors that hold `n_blocks` directions, then `n_biases` plain numbers.
struct Metric {
  Space space = Space::features;
  Index width = 0;  // of a direction
  int n_blocks = 1, n_biases = 0;

  Index n_weights() const { return width * n_blocks; }
  Index size() const { return n_weights() + n_biases; }

  template <class T>
  double of_block(const T* a, const T* b) const {
    const Index skipped = space == Space::span ? width / 2 : 0;  // β_a · X w_b
    return simd::vector_kernels<T>().dot(a, b + skipped, width - skipped);
  }
  template <class T>
  double of_weights(const T* a, const T* b) const {
    if (space == Space::features) return simd::vector_kernels<T>().dot(a, b, n_weights());
    double sum = 0;
    for (Index at = 0; at < n_weights(); at += width) sum += of_block(a + at, b + at);
    return sum;
  }
  template <class T>
  double operator()(const T* a, const T* b) const {
    double sum = of_weights(a, b);
    for (Index at = n_weights(); at < size(); ++at) sum += double{a[at]} * b[at];
    return sum;
  }
  double operator()(const Vector& a, const Vector& b) const { return (*this)(a.data(), b.data()); }
};

}  // namespace centroda::detail
