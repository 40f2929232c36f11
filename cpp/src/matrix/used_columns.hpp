#pragma once

// Hashed features leave most columns of a sparse matrix empty. An empty column's coefficient is 0,
// so a fit may run on the others alone, and then costs nothing for the width of the matrix.

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "centroda/standardize.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

class UsedColumns {
 public:
  using Coef = std::variant<std::vector<float>, std::vector<double>>;

  // Keeps all columns, unless x is sparse and at least half of many are empty.
  UsedColumns(const MatrixView& x, Workers& workers);

  // x with only the columns kept. It shares x's values.
  const MatrixView& view() const { return view_; }

  // Turns a fit to view() into one to x.
  template <class Fit>
  void restore(Fit& fit) const {
    if (columns_.empty()) return;
    fit.model.n_features = n_features_;
    restore(fit.model.coef, fit.summary.feature_scales, fit.summary.wild_rows);
  }

 private:
  template <class In, class I>
  void renumber(const In* values, const I* indices, const I* offsets);
  void restore(Coef& coef, std::vector<double>& scales, std::optional<WildRows>& wild_rows) const;
  template <class T>
  std::vector<T> spread(const std::vector<T>& rows, T filler) const;

  MatrixView view_;
  Index n_features_;
  Workers& workers_;
  std::vector<std::int32_t> columns_;  // of x, for each of the view's; empty if they are the same
  std::variant<std::vector<std::int32_t>, std::vector<std::int64_t>> indices_;
};

}  // namespace centroda::detail
