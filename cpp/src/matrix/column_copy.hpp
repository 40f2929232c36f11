#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "centroda/detail/fit.hpp"
#include "runtime/buffer.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// A row-major or CSR copy of some columns of a matrix, in memory that is used again.
class ColumnCopy {
 public:
  explicit ColumnCopy(Workers& workers) : workers_(workers) {}

  // The features rise. The view holds until the next call. There is none if the budget has no room
  // for the copy, or if reading x itself would be nearly as fast.
  std::optional<MatrixView> take(const MatrixView& x, const std::vector<std::int32_t>& features);

 private:
  std::optional<MatrixView> take_dense(const MatrixView& x);
  std::optional<MatrixView> take_sparse(const MatrixView& x);
  bool makes_room(const MatrixView& x, Index n_values, Index bytes_per_index);

  Workers& workers_;
  const void* source_ = nullptr;  // the values that the last call copied from
  std::vector<std::int32_t> features_;
  std::optional<MatrixView> view_;

  Budget::Hold memory_;
  Index room_ = 0;  // in bytes
  Buffer<std::byte> storage_;
  std::vector<std::int32_t> offsets_;
};

}  // namespace centroda::detail
