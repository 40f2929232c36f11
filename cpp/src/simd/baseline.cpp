#include "simd/table.hpp"

const centroda::simd::Kernels& centroda::simd::baseline_kernels() {
#ifdef __aarch64__
  static constexpr Kernels table = make_table("neon");
#else
  static constexpr Kernels table = make_table("baseline");
#endif
  return table;
}
