#pragma once

#include <cstddef>
#include <istream>
#include <streambuf>

namespace centroda::detail {

// A seekable stream over bytes that the caller owns, as C++23's std::ispanstream.
class MemoryStream : public std::istream {
 public:
  MemoryStream(const void* bytes, std::size_t n_bytes)
      : std::istream(nullptr), bytes_(bytes, n_bytes) {
    rdbuf(&bytes_);
  }

 private:
  class Bytes : public std::streambuf {
   public:
    Bytes(const void* bytes, std::size_t n_bytes) {
      char* begin = static_cast<char*>(const_cast<void*>(bytes));  // never written to
      setg(begin, begin, begin + n_bytes);
    }

   private:
    pos_type seekoff(off_type offset, seekdir from, openmode mode) override {
      const char* base = from == beg ? eback() : from == cur ? gptr() : egptr();
      return seekpos(base - eback() + offset, mode);
    }
    pos_type seekpos(pos_type position, openmode /*mode*/) override {
      const off_type offset = position;
      if (offset < 0 || offset > egptr() - eback()) return {-1};
      setg(eback(), eback() + offset, egptr());
      return position;
    }
  };

  Bytes bytes_;
};

}  // namespace centroda::detail
