#include <array>
#include <cstring>

#include "model_file/file_format.hpp"

namespace centroda::detail {
namespace {

// Table k holds the remainder of each byte followed by k zero bytes, so a step takes 8 bytes.
constexpr auto kTables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder & 1) * 0xEDB88320;
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

std::uint32_t crc32(std::uint32_t checksum, const void* data, std::size_t n_bytes) {
  const auto* bytes = static_cast<const unsigned char*>(data);
  std::uint32_t state = ~checksum;
  for (; n_bytes >= 8; bytes += 8, n_bytes -= 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, 8);
    word ^= state;
    state = 0;
#pragma GCC unroll 8
    for (int k = 0; k < 8; ++k) state ^= kTables[7 - k][(word >> (8 * k)) & 0xFF];
  }
  for (; n_bytes > 0; ++bytes, --n_bytes)
    state = (state >> 8) ^ kTables[0][(state ^ *bytes) & 0xFF];
  return ~state;
}

}  // namespace centroda::detail
