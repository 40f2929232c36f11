#pragma once

#include <memory>
#include <new>

#include "centroda/matrix_view.hpp"

namespace centroda::detail {

// Large fresh memory costs less to touch in huge pages. Only a hint.
void prefer_huge_pages(void* data, Index bytes);

// Uninitialised numbers that start on a cache line.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size) { hold(size); }

  // Makes room for `size` numbers. Growing drops the contents.
  T* hold(Index size) {
    if (size > capacity_ || !data_) {
      data_.reset();
      data_.reset(static_cast<T*>(::operator new(sizeof(T) * size, kAlignment)));
      capacity_ = size;
      prefer_huge_pages(data(), size * Index{sizeof(T)});
    }
    return data();
  }

  T* data() const { return data_.get(); }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Release {
    void operator()(T* data) const { ::operator delete(data, kAlignment); }
  };
  std::unique_ptr<T, Release> data_;
  Index capacity_ = 0;
};

}  // namespace centroda::detail
