#ifdef __x86_64__

#include "simd/table.hpp"

const centroda::simd::Kernels& centroda::simd::avx2_kernels() {
  static constexpr Kernels table = make_table("avx2");
  return table;
}

#endif
