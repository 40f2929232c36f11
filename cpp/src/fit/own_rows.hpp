#pragma once

// Tasks that use few of the rows of X are fitted on a copy of those, as if X had no others.

#include <deque>
#include <optional>

#include "matrix/submatrix.hpp"
#include "runtime/side_by_side.hpp"

namespace centroda::detail {

// The copy, with each task's entries for those rows.
class OwnRows {
 public:
  // The rows must outlive it.
  OwnRows(const MatrixView& x, Indices rows);

  const MatrixView& x() const { return x_; }
  Index bytes() const { return bytes_; }

  // An entry for each of these rows, from one for each row of X. It lives as long as this object.
  template <class T>
  T* gather(const T* all) {
    if (all == nullptr) return nullptr;
    T* own = reinterpret_cast<T*>(arrays_.emplace_back().hold(rows_.size * Index{sizeof(T)}));
    for (Index i = 0; i < rows_.size; ++i) own[i] = all[rows_.values[i]];
    return own;
  }
  // The same, but null for ones, which is faster.
  const double* gather_weights(const double* all);

  // The fits to the copy, with the outliers' places in X.
  std::vector<LinearFit> fit(const FitRequest& request, const Execution& execution) const;

 private:
  Indices rows_;
  Submatrix copy_;
  MatrixView x_;
  Index bytes_;
  std::deque<Buffer<std::byte>> arrays_;
};

// Of fitting this many models, of so many classes, on a copy of these rows.
Cost cost_on_rows(const MatrixView& x, Indices rows, Index n_models, int n_classes,
                  Index memory_budget);

// The fits of a request whose tasks all have weights that keep few rows. Any other has none.
std::optional<std::vector<LinearFit>> fit_on_own_rows(const MatrixView& x,
                                                      const FitRequest& request,
                                                      const Execution& execution);

}  // namespace centroda::detail
