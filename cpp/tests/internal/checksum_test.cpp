#include <doctest/doctest.h>

#include "model_file/file_format.hpp"

using centroda::detail::crc32;

TEST_CASE("the checksum is the standard CRC-32, however the bytes are split") {
  const char* digits = "123456789";
  for (int split = 0; split <= 9; ++split) {
    CHECK(crc32(crc32(0, digits, split), digits + split, 9 - split) == 0xCBF43926);
  }
}
