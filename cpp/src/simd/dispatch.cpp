#include "simd/dispatch.hpp"

#include <cstdlib>
#include <cstring>
#include <string>

#include "runtime/errors.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace centroda::simd {
namespace {

#ifdef __x86_64__
bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// An instruction set needs both the processor (cpuid) and a system that saves its registers
// (xgetbv).
void add_x86_kernels(std::vector<const Kernels*>& tables) {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has_all(ecx, bit_OSXSAVE | bit_FMA)) return;
  unsigned saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
  if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) return;
  if (!has_all(saved, 0x06) || !has_all(ebx, bit_AVX2)) return;
  tables.push_back(&avx2_kernels());
  const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
  if (!has_all(saved, 0xe6) || !has_all(ebx, avx512)) return;
  tables.push_back(&avx512_kernels(false));
  if (has_all(ecx, bit_AVX512VNNI)) tables.push_back(&avx512_kernels(true));
}
#endif

const Kernels& choose_kernels() {
  const std::vector<const Kernels*> tables = supported_kernels();
  const char* wanted = std::getenv("CENTRODA_SIMD");
  if (wanted == nullptr || *wanted == '\0') return *tables.back();
  if (std::strcmp(wanted, "baseline") == 0) return *tables.front();
  std::string names;
  for (const Kernels* table : tables) {
    if (std::strcmp(wanted, table->name) == 0) return *table;
    names += std::string(names.empty() ? "" : ", ") + table->name;
  }
  detail::refuse("CENTRODA_SIMD=", wanted, " is not an instruction set of this processor. Unset it",
                 " or use one of: ", names, ".");
}

}  // namespace

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> tables{&baseline_kernels()};
#ifdef __x86_64__
  add_x86_kernels(tables);
#endif
  return tables;
}

const Kernels& kernels() {
  static const Kernels& chosen = choose_kernels();
  return chosen;
}

}  // namespace centroda::simd
