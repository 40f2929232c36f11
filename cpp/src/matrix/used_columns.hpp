#pragma once

// Hashed features leave most columns of a sparse matrix empty. An empty column's coefficient is 0,
// so a fit may run on the others alone, and then costs nothing for the width of the matrix.

#include <cstdint>
#include <variant>
#include <vector>

#include "centroda/detail/fit.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

class UsedColumns {
 public:
  // Keeps all columns, unless x is sparse and at least half of many are empty.
  UsedColumns(const MatrixView& x, bool keep_all, Workers& workers);

  // x with only the columns kept. It shares x's values.
  const MatrixView& view() const { return view_; }

  // Turns a fit to view() into one to x.
  void restore(LinearFit& fit);

 private:
  template <class In, class I>
  void renumber(const In* values, const I* indices, const I* offsets);
  template <class T>
  std::vector<T> spread(const std::vector<T>& rows, T filler) const;

  MatrixView view_;
  Index n_features_;
  Workers& workers_;
  Budget::Hold memory_;
  std::shared_ptr<const std::vector<double>> last_deviations_, spread_deviations_;
  std::vector<std::int32_t> columns_;  // of x, for each of the view's; empty if they are the same
  std::variant<std::vector<std::int32_t>, std::vector<std::int64_t>> indices_;
};

}  // namespace centroda::detail
