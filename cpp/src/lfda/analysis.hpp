#pragma once

#include <optional>

#include "centroda/lfda.hpp"
#include "lfda/classes.hpp"
#include "lfda/scatter.hpp"
#include "lfda/solvers.hpp"
#include "lfda/span.hpp"
#include "prepare/scaling.hpp"

namespace centroda::detail::lfda {

constexpr Index kLargestSolve = 20'000;

// Of so many doubles, to one decimal.
double gigabytes(Index n_rows, Index n_columns = 1);

// Refuses bad options, and more components than features.
void check_options(const ScatterOptions& options, Index n_components, const MatrixView& x);

// Refuses classes whose neighbours or means would be past the limits.
void check_classes(const ScatterOptions& options, const Classes& classes, Index n_features);

// Refuses a model with a matrix of this shape, if that is past the limit.
void check_model_size(Index n_rows, Index n_features, const char* advice);

// What LFDA and its classifier share: the standardised rows, and the space to solve in.
//
// The rows are also divided by their root mean squared length, which keeps every product in range.
// That leaves B and the eigenvectors as they are, and divides squared lengths and eigenvalues by
// variance(). Wide data is solved in the coordinates of its span; lift leads back to the features.
class Analysis {
 public:
  Analysis(const MatrixView& x, const std::int32_t* labels, const ScatterOptions& options,
           Scaling scaling, const Lapack& lapack, const Execution& execution);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  const Rows& rows() const { return rows_; }
  const Classes& classes() const { return classes_; }
  Workers& workers() { return workers_; }
  double variance() const { return variance_; }
  // The summary of the training rows, completed.
  LfdaSummary summary(LfdaSummary of_rows) const;

  // These are in the space of the solve.
  Index dimension() const { return span_ ? span_->rank() : rows_.x.n_features; }
  const Dense<double>& means() const { return means_; }
  const Rows& solved_rows() const { return solved_rows_; }
  const ScatterOptions& options() const { return options_; }
  Pencil pencil(bool needs_between);
  Eigenpairs eigenpairs(Index count);  // at most dimension() of them

  Dense<double> lift(Dense<double> vectors) const;

  // Directions for standardised rows, as a matrix by rows that applies to x - mean.
  std::vector<double> in_caller_units(const Dense<double>& directions) const;

 private:
  void standardize_rows(Scaling scaling);

  ScatterOptions options_;
  const Lapack& lapack_;
  Workers workers_;
  Classes classes_;
  Rows rows_;
  Values<double> scale_;  // of standardising alone
  double variance_ = 0;
  std::optional<Span> span_;
  Rows solved_rows_;
  Dense<double> means_;
};

}  // namespace centroda::detail::lfda
