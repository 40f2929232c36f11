#pragma once

#include <memory>

#include "predictor/row.hpp"

namespace centroda::detail {

// Takes one row x to weights · x + biases, in the precision of the weights.
class LinearMap {
 public:
  // Copies the weights, which are outputs by features, and the biases, which may be null.
  static std::unique_ptr<const LinearMap> make(const MatrixView& weights, const double* biases);
  virtual ~LinearMap() = default;

  // The doubles of scratch that apply needs.
  virtual Index room() const = 0;

  // Throws NotFinite.
  virtual void apply(Row row, Scratch scratch, double* out) const = 0;
};

}  // namespace centroda::detail
