#pragma once

// Eigen's arithmetic on memory that others own.

#include <Eigen/Core>
#include <cmath>
#include <type_traits>
#include <vector>

#include "centroda/matrix_view.hpp"

namespace centroda::detail {

using Vector = Eigen::VectorXd;

template <class T>
auto as_array(T* data, Index size) {
  using Array = Eigen::Array<std::remove_const_t<T>, Eigen::Dynamic, 1>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Array, Array>>(data, size);
}

inline auto as_array(const std::vector<double>& values) {
  return as_array(values.data(), static_cast<Index>(values.size()));
}

template <class T>
void append(std::vector<T>& values, const std::vector<T>& more) {
  values.insert(values.end(), more.begin(), more.end());
}

// Zeros stay, and NaN and infinity leave NaN.
inline void to_unit_length(double* values, Index size) {
  auto row = as_array(values, size);
  if (!std::isnormal(row.square().sum())) {  // the squares overflow or vanish
    const double largest = row.abs().maxCoeff();
    if (largest == 0) return;
    row /= largest;
  }
  row *= 1 / std::sqrt(row.square().sum());
}

}  // namespace centroda::detail
