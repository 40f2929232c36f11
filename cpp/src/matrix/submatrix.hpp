#pragma once

#include <cstddef>

#include "centroda/detail/fit.hpp"
#include "runtime/buffer.hpp"

namespace centroda::detail {

// A row-major copy of some rows and features of a dense matrix, in memory that is used again.
class Submatrix {
 public:
  // Null takes them all. The view holds until the next call.
  MatrixView take(const MatrixView& x, const Indices* rows, const Indices* features);

 private:
  Buffer<std::byte> storage_;
};

}  // namespace centroda::detail
