#pragma once

#include <cmath>
#include <vector>

#include "centroda/matrix_view.hpp"
#include "runtime/errors.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

inline double weight_of(const double* weights, Index row) { return weights ? weights[row] : 1.0; }

inline double checked_weight_of(const double* weights, Index row) {
  const double weight = weight_of(weights, row);
  if (!(weight >= 0) || std::isinf(weight))
    refuse("weights[", row, "]=", weight, " must be finite and at least 0.");
  return weight;
}

// Vectors of row weights; a null one stands for ones.
using Weightings = std::vector<const double*>;

// The weighted mean and variance of each feature.
struct Moments {
  double weight = 0;
  std::vector<double> mean, variance;

  // Becomes the moments of both sets of rows.
  void merge(const Moments& other);
};

// The moments under each vector of row weights, in one read of X. Refuses NaN and
// infinity anywhere in X.
std::vector<Moments> measure_moments(const MatrixView& x, const Weightings& weights,
                                     Workers& workers);

inline const char* rescaling_advice(Scalar scalar) {
  return scalar == Scalar::float64 ? "Rescale X." : "Rescale X, or pass it as float64.";
}

// Throws, naming the first NaN or infinity in X, or else the overflow that its values caused.
[[noreturn]] void refuse_non_finite(const MatrixView& x);

}  // namespace centroda::detail
