#include "lfda/analysis.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "matrix/moments.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail::lfda {
namespace {

constexpr Index kMostModelEntries = Index{1} << 30;
constexpr Index kMostNeighbors = Index{1} << 28;

void check_solve_size(const MatrixView& x) {
  const Index size = std::min(x.n_rows, x.n_features);
  if (size <= kLargestSolve) return;
  refuse("X has ", x.n_rows, " rows and ", x.n_features, " features, so LFDA would solve with ",
         size, " x ", size, " matrices of ", gigabytes(size * size),
         " GB each. The lesser of the two may be at most ", kLargestSolve,
         ". Reduce the features first, for example with PCA, or fit to fewer rows.");
}

void check_neighbor_count(const ScatterOptions& options, Index largest_class) {
  const Index count = std::min(options.n_neighbors, largest_class - 1) * largest_class;
  if (options.affinity != Affinity::local || count <= kMostNeighbors) return;
  refuse("n_neighbors=", options.n_neighbors, " in a class of ", largest_class, " rows needs ",
         gigabytes(count), " GB of distances; the limit is ", gigabytes(kMostNeighbors),
         " GB. Lower n_neighbors, or use the uniform affinity.");
}

// Roughly, in the largest parallel loop.
double parallel_work(const MatrixView& x) {
  const auto n = static_cast<double>(x.n_rows);
  return n * (n + static_cast<double>(x.n_features)) / 100;
}

}  // namespace

double gigabytes(Index n_rows, Index n_columns) {
  return std::round(static_cast<double>(n_rows) * static_cast<double>(n_columns) * 8e-8) / 10;
}

void check_options(const ScatterOptions& options, Index n_components, const MatrixView& x) {
  check_dense(x);
  if (n_components < 0) refuse("n_components=", n_components, " is negative.");
  if (n_components > x.n_features) {
    refuse("n_components=", n_components, " is more than the ", x.n_features,
           " features of X. Pass at most ", x.n_features, ", or the default to keep them all.");
  }
  if (options.n_neighbors < 1) refuse("n_neighbors=", options.n_neighbors, " must be at least 1.");
  if (!(options.gamma >= 0 && std::isfinite(options.gamma))) {
    refuse("gamma=", options.gamma, " must be a number of at least 0.");
  }
  check_shrinkage(options.shrinkage);
  check_solve_size(x);
}

void check_model_size(Index n_rows, Index n_features, const char* advice) {
  if (n_rows == 0 || n_features <= kMostModelEntries / n_rows) return;
  refuse("The model would hold a ", n_rows, " x ", n_features, " matrix of ",
         gigabytes(n_rows, n_features), " GB; the limit is ", gigabytes(kMostModelEntries), " GB. ",
         advice);
}

void check_classes(const ScatterOptions& options, const Classes& classes, Index n_features) {
  check_neighbor_count(options, classes.largest());
  check_model_size(classes.count(), n_features,
                   "It has a row for each class; use fewer classes or features.");
}

Analysis::Analysis(const MatrixView& x, const std::int32_t* labels, const ScatterOptions& options,
                   Scaling scaling, const Lapack& lapack, const Execution& execution)
    : options_(options),
      lapack_(lapack),
      workers_(execution, parallel_work(x)),
      classes_(labels, x.n_rows),
      rows_{x, {}, {}} {
  check_routines(lapack);
  standardize_rows(std::move(scaling));
  options_.gamma *= variance_;
  if (x.n_features > x.n_rows) span_.emplace(rows_, lapack, workers_);
  solved_rows_ = span_ ? span_->coordinates() : rows_;
  means_ = class_means(solved_rows_, classes_, workers_);
}

void Analysis::standardize_rows(Scaling scaling) {
  variance_ = scaling.total_variance;
  if (!std::isfinite(variance_ * static_cast<double>(rows_.x.n_rows))) refuse_non_finite(rows_.x);
  scale_.resize(rows_.x.n_features);
  for (Index j = 0; j < scale_.size(); ++j) {
    // A constant feature keeps its units.
    scale_[j] = scaling.scale[j] == 0 ? 1 : scaling.scale[j];
    if (variance_ > 0) scaling.scale[j] /= std::sqrt(variance_);
  }
  rows_.mean = std::move(scaling.mean);
  rows_.scale = std::move(scaling.scale);
}

LfdaSummary Analysis::summary(LfdaSummary of_rows) const {
  of_rows.all_rows_equal = variance_ == 0;
  of_rows.same_centroid = find_equal_means(means_);
  of_rows.shrinkage = options_.shrinkage;
  return of_rows;
}

Pencil Analysis::pencil(bool needs_between) {
  return measure_scatter({solved_rows_, classes_, means_, options_, needs_between}, lapack_,
                         workers_);
}

Eigenpairs Analysis::eigenpairs(Index count) {
  Eigenpairs pairs = leading_eigenpairs(pencil(true), std::min(count, dimension()), lapack_);
  workers_.poll();
  return pairs;
}

Dense<double> Analysis::lift(Dense<double> vectors) const {
  if (span_) return span_->lift(std::move(vectors));
  return vectors;
}

std::vector<double> Analysis::in_caller_units(const Dense<double>& directions) const {
  std::vector<double> values(directions.size());
  Eigen::Map<Dense<double>>(values.data(), directions.rows(), directions.cols()) =
      directions.array().colwise() * scale_;
  return values;
}

}  // namespace centroda::detail::lfda
