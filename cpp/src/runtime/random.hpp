#pragma once

#include <cstdint>
#include <utility>

#include "centroda/matrix_view.hpp"

namespace centroda::detail {

// SplitMix64. The standard library's distributions differ between platforms; this does not.
class Random {
 public:
  // Each stream of a seed is independent, so a draw never depends on the order of the work.
  Random(std::uint64_t seed, std::uint64_t stream) : state_(mix(mix(seed) + stream)) {}

  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  template <class T>
  void shuffle(T* items, Index count) {
    for (Index i = count; i > 1; --i) std::swap(items[i - 1], items[next() % i]);
  }

 private:
  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
  }
  std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15U); }

  std::uint64_t state_;
};

}  // namespace centroda::detail
