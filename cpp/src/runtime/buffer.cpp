#include "runtime/buffer.hpp"

#include <cstdint>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace centroda::detail {

void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] Index bytes) {
#ifdef MADV_HUGEPAGE
  constexpr Index kHugePage = 1 << 21;
  const auto skipped = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(data) % kHugePage);
  const Index length = (bytes - skipped) / kHugePage * kHugePage;
  if (length > 0) madvise(static_cast<char*>(data) + skipped, length, MADV_HUGEPAGE);
#endif
}

}  // namespace centroda::detail
