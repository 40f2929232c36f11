#pragma once

// Eigen's arithmetic on memory that others own.

#include <Eigen/Core>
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

}  // namespace centroda::detail
