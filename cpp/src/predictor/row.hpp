#pragma once

// One row of X, and the memory that a prediction from it works in.

#include <algorithm>
#include <exception>
#include <numeric>
#include <vector>

#include "matrix/typed.hpp"
#include "runtime/errors.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// A result was NaN or infinity. The Predictor looks for the cause in the caller's X.
struct NotFinite : std::exception {};

// Hands out pieces of a prepared block. It is passed by value, so a callee's pieces come back when
// it returns.
class Scratch {
 public:
  explicit Scratch(double* block) : next_(block) {}

  // What take(count) uses of the block, in doubles. Each piece starts on a cache line.
  static constexpr Index room_for(Index count) { return round_up(count, simd::kPadding); }

  template <class T = double>
  T* take(Index count) {
    T* piece = reinterpret_cast<T*>(next_);
    next_ += room_for(count);
    return piece;
  }

 private:
  double* next_;
};

// A row of a view that has passed check().
struct Row {
  const MatrixView& x;
  Index index = 0;

  // Calls body(feature, value) for each stored value. In CSR a feature may come twice.
  template <class Body>
  void for_each_value(Body body) const {
    with_any_values(x, [&](auto* values) {
      if (x.layout == Layout::csr) {
        return with_csr(x, values, [&](auto csr) {
          for (Index at = csr.offsets[index]; at < csr.offsets[index + 1]; ++at) {
            body(Index{csr.indices[at]}, value_of(values[at]));
          }
        });
      }
      const Index step = x.feature_step();
      values += index * x.row_step();
      for (Index j = 0; j < x.n_features; ++j) body(j, value_of(values[j * step]));
    });
  }
};

inline void require_finite(const double* values, Index count) {
  if (!all_finite(values, count)) throw NotFinite();
}

// Takes x to (x - origin) * scales. An empty vector stands for no change.
struct Frame {
  std::vector<double> origin, scales;

  // Writes every feature of the row. Throws NotFinite.
  void read(Row row, double* out) const {
    std::fill_n(out, row.x.n_features, 0.0);
    row.for_each_value([out](Index feature, double value) { out[feature] += value; });
    for (std::size_t j = 0; j < origin.size(); ++j) out[j] -= origin[j];
    for (std::size_t j = 0; j < scales.size(); ++j) out[j] *= scales[j];
    require_finite(out, row.x.n_features);
  }
};

inline void check_model_values(const double* values, Index count) {
  if (!all_finite(values, count)) refuse("The model holds NaN or infinity. Fit it again.");
}
inline void check_model_values(const std::vector<double>& values) {
  check_model_values(values.data(), static_cast<Index>(values.size()));
}

// Null gives `n_zeros` zeros.
inline std::vector<double> checked_copy(const double* values, Index count, Index n_zeros = 0) {
  if (values == nullptr) return std::vector<double>(n_zeros);
  check_model_values(values, count);
  return {values, values + count};
}

inline double squared_length(const double* values, Index count) {
  return std::transform_reduce(values, values + count, values, 0.0);
}

}  // namespace centroda::detail
