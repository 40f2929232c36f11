#include "simd/table.hpp"

const centroda::simd::Kernels& centroda::simd::avx512_kernels() {
  static constexpr Kernels table = make_table("avx512");
  return table;
}
