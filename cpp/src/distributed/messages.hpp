#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "centroda/matrix_view.hpp"

namespace centroda::detail {

// A request is a sequence of these, each followed by its arguments. Only the last one replies.
enum class Operation : std::uint8_t {
  count,
  measure,
  find_outside,
  leave_out,
  adopt,
  give_lengths,
  take_ranks,
  rank_alone,
  open,
  advance,
  project,
  evaluate,
  accumulate,
  take_row_weights,
  give_projections,
  score,
};

// Plain values and arrays of them, in this machine's byte order.
class Writer {
 public:
  template <class T>
  Writer& put(const T& value) {
    return put(&value, 1);
  }
  template <class T>
  Writer& put(const std::vector<T>& values) {
    return put(static_cast<Index>(values.size()))
        .put(values.data(), static_cast<Index>(values.size()));
  }
  template <class T>
  Writer& put(const T* values, Index count) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (count > 0) bytes_.append(reinterpret_cast<const char*>(values), count * sizeof(T));
    return *this;
  }

  std::string take() { return std::exchange(bytes_, {}); }

 private:
  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(const std::string& bytes) : bytes_(bytes) {}

  bool done() const { return position_ == bytes_.size(); }

  template <class T>
  T get() {
    T value{};
    get(&value, 1);
    return value;
  }
  template <class T>
  std::vector<T> get_vector() {
    std::vector<T> values(get<Index>());
    get(values.data(), static_cast<Index>(values.size()));
    return values;
  }
  template <class T>
  void get(T* values, Index count) {
    const std::size_t size = count * sizeof(T);
    if (size > bytes_.size() - position_) {
      throw std::runtime_error("A message is cut short. Do all machines run the same centroda?");
    }
    if (size > 0) std::memcpy(static_cast<void*>(values), &bytes_[position_], size);
    position_ += size;
  }

 private:
  const std::string& bytes_;
  std::size_t position_ = 0;
};

}  // namespace centroda::detail
