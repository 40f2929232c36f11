#pragma once

#include <deque>
#include <filesystem>
#include <iosfwd>
#include <string>
#include <variant>
#include <vector>

#include "centroda/matrix_view.hpp"
#include "model_file/file_format.hpp"

namespace centroda::detail {

// Where a model goes.
using Destination = std::variant<const std::filesystem::path*, std::ostream*>;

// Gathers the named arrays of a model file. Numbers are not copied, so they must outlive write().
class EntryWriter {
 public:
  using Shape = std::vector<Index>;

  template <class T>
  void add_numbers(const std::string& name, const std::vector<T>& values, const Shape& shape) {
    add(name, type_code<T>(), shape,
        {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }
  template <class T>
  void add_numbers(const std::string& name, const std::vector<T>& values) {
    add_numbers(name, values, {static_cast<Index>(values.size())});
  }
  template <class T>
  void add_number(const std::string& name, T value) {
    add(name, type_code<T>(), {}, keep({reinterpret_cast<const char*>(&value), sizeof value}));
  }
  void add_texts(const std::string& name, const std::vector<std::string>& values,
                 const Shape& shape);

  void write(Destination destination) const;

 private:
  void add(const std::string& name, std::string_view type, const Shape& shape,
           std::string_view values);
  std::string_view keep(std::string bytes);

  std::vector<std::string_view> pieces_;
  std::deque<std::string> kept_;
};

// Writes a new file, which takes the place of `path` once it is whole and on the disk.
void replace_file(const std::filesystem::path& path, const std::vector<std::string_view>& pieces);

// A path as UTF-8, for messages.
inline std::string title_of(const std::filesystem::path& path) {
  const auto text = path.u8string();
  return {text.begin(), text.end()};
}

}  // namespace centroda::detail
