#pragma once

#include <cstddef>
#include <vector>

#include "centroda/detail/fit.hpp"
#include "runtime/buffer.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// Writes these rows of a row-major copy of some rows and features of a dense matrix, which starts
// at `copy`. Null takes them all.
void copy_cells(const MatrixView& x, const Indices* rows, Interval part, const Indices* features,
                std::byte* copy);

// Rows of matrices that are trained in one type, as plain arrays that can travel. Only CSR rows
// have the last two.
struct GatheredRows {
  Scalar scalar = Scalar::float64;
  std::vector<std::byte> values;
  std::vector<Index> indices, offsets;

  GatheredRows() = default;
  GatheredRows(const MatrixView& x, Indices rows);

  // Keeps the memory, since fresh pages cost more than the copy into them does.
  void clear() { values.clear(), indices.clear(), offsets.clear(); }
  void merge(GatheredRows more);
  MatrixView view(Index n_rows, Index n_features) const;

 private:
  void widen();
};

// A copy of some rows and features, in memory that is used again. A dense one is row-major, and a
// sparse one has all the features.
class Submatrix {
 public:
  // Null takes them all. The view holds until the next call.
  MatrixView take(const MatrixView& x, const Indices* rows, const Indices* features);

 private:
  Buffer<std::byte> storage_;
  GatheredRows sparse_;
};

// The values that these rows store, and the bytes of a Submatrix that holds so many.
Index stored_values(const MatrixView& x, Indices rows);
Index bytes_of_a_copy(const MatrixView& x, Index n_values);

}  // namespace centroda::detail
