#pragma once

#include <istream>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "centroda/matrix_view.hpp"
#include "model_file/file_format.hpp"

namespace centroda::detail {

// The named arrays of a model file. Each is read straight into the vector that is returned, and
// none is larger than its bytes in the file.
class EntryReader {
 public:
  using Shape = std::vector<Index>;
  static constexpr Index kAnyLength = -1;

  // Checks the header and the checksum, and finds the entries. Messages call the file `title`.
  EntryReader(std::unique_ptr<std::istream> stream, std::string title);

  Index n_entries() const { return static_cast<Index>(entries_.size()); }
  bool has(const std::string& name) const { return entries_.count(name) > 0; }
  bool has(const std::string& name, std::string_view type) const {
    return has(name) && entries_.at(name).type == type;
  }

  template <class T>
  std::vector<T> numbers(const std::string& name, const Shape& shape) {
    const Entry& entry = find(name, type_code<T>(), shape);
    if (entry.n_bytes != entry.count * sizeof(T)) refuse_entry(name);
    std::vector<T> values(entry.count);
    read(entry.start, values.data(), entry.n_bytes);
    return values;
  }
  std::vector<std::string> texts(const std::string& name, const Shape& shape);

  [[noreturn]] void refuse_file(const std::string& cause) const;

 private:
  struct Entry {
    std::string type;
    std::vector<std::uint64_t> shape;
    std::uint64_t count = 1;  // of the values, capped just above the bytes in the file
    std::uint64_t start = 0, n_bytes = 0;
  };

  std::uint64_t verify();
  std::uint64_t add_entry(std::uint64_t start, std::uint64_t end);
  const Entry& find(const std::string& name, std::string_view type, const Shape& shape) const;
  void read(std::uint64_t start, void* out, std::uint64_t n_bytes);
  [[noreturn]] void refuse_entry(const std::string& name) const;

  std::unique_ptr<std::istream> stream_;
  std::string title_;
  std::map<std::string, Entry> entries_;
};

}  // namespace centroda::detail
