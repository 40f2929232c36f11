#pragma once

#include <algorithm>
#include <type_traits>

#include "matrix/typed.hpp"
#include "runtime/buffer.hpp"

namespace centroda::detail {

// Rows [first, first + count) of the coefficients as Real: in place, or converted into `copy`.
template <class Real>
const Real* coef_rows(const MatrixView& coef, Index first, Index count, Buffer<Real>& copy) {
  return with_values(coef, [&](auto* values) -> const Real* {
    values += first * coef.n_features;
    if constexpr (std::is_same_v<decltype(values), const Real*>) {
      return values;
    } else {
      std::copy_n(values, count * coef.n_features, copy.hold(count * coef.n_features));
      return copy.data();
    }
  });
}

}  // namespace centroda::detail
