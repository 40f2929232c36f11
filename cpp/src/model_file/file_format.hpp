#pragma once

// What the reader and the writer of a model file share. docs/reference/model-format.md specifies
// the format.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Arrays are stored as they lie in memory");

namespace centroda::detail {

constexpr std::string_view kMagic = "\211CDA\r\n\032\n";
constexpr std::uint64_t kFormat = 2;
constexpr std::string_view kTextType = "tx";

struct FileHeader {
  char magic[8];
  std::uint64_t format;
  std::uint64_t n_bytes;
};

// The shape, the name and the values follow, each padded to 8 bytes.
struct EntryHeader {
  char type[2];
  std::uint16_t n_dimensions;
  std::uint32_t name_bytes;
  std::uint64_t value_bytes;
};

static_assert(sizeof(FileHeader) == 24 && sizeof(EntryHeader) == 16);

constexpr std::uint64_t padded(std::uint64_t n_bytes) { return (n_bytes + 7) / 8 * 8; }

template <class T>
constexpr std::string_view type_code() {
  static_assert(std::is_signed_v<T> && sizeof(T) != 2);
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? "f4" : "f8";
  return sizeof(T) == 1 ? "i1" : sizeof(T) == 4 ? "i4" : "i8";
}

// zlib's CRC-32, continued from `checksum`, which starts at 0.
std::uint32_t crc32(std::uint32_t checksum, const void* data, std::size_t n_bytes);

}  // namespace centroda::detail
