#pragma once

#include <cstdint>
#include <vector>

#include "centroda/matrix_view.hpp"

namespace centroda::detail {

// Reads one row at a time as doubles, whatever the type and the layout of the matrix.
class Cells {
 public:
  explicit Cells(const MatrixView& x) : x_(x) {}

  Cells& read(Index row);
  Index size() const { return static_cast<Index>(values_.size()); }
  const std::vector<double>& values() const { return values_; }

  // Calls body(feature, value) once for each feature that the row stores, in rising order.
  template <class Body>
  void for_each(Body body) const {
    const Index size = this->size();
    const double* values = values_.data();
    if (x_.layout == Layout::csr) {
      for (Index at = 0; at < size; ++at) body(features_[at], values[at]);
    } else {
      for (Index j = 0; j < size; ++j) body(j, values[j]);
    }
  }

 private:
  void add_up_repeats();

  MatrixView x_;
  std::vector<std::int32_t> features_;
  std::vector<double> values_;
};

}  // namespace centroda::detail
