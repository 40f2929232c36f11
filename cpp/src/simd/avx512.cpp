#ifdef __x86_64__

#include "simd/table.hpp"

const centroda::simd::Kernels& centroda::simd::avx512_kernels(bool has_vnni) {
  static constexpr Kernels plain = make_table("avx512"), fused = make_table<true>("avx512vnni");
  return has_vnni ? fused : plain;
}

#endif
