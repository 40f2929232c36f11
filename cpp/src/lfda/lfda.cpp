#include "centroda/lfda.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lfda/analysis.hpp"
#include "lfda/training_rows.hpp"

namespace centroda {

namespace lfda = detail::lfda;

namespace {

using lfda::Dense;

// Beyond the span of the rows, S_b = 0 and B = I: any orthonormal vectors are eigenvectors there.
void extend_beyond_span(Dense<double>& vectors, Index count, const Lapack& lapack) {
  const Index given = vectors.cols();
  if (given == count) return;
  Dense<double> extended = lfda::orthonormal_columns(vectors, count, lapack);
  extended.leftCols(given) = vectors;
  vectors = std::move(extended);
}

void make_largest_entries_positive(std::vector<double>& components, Index n_features) {
  for (auto row = components.begin(); row != components.end(); row += n_features) {
    const auto smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
    if (*std::max_element(row, row + n_features, smaller) >= 0) continue;
    std::transform(row, row + n_features, row, [](double value) { return -value; });
  }
}

}  // namespace

LfdaModel fit_lfda(const MatrixView& x, const std::int32_t* labels, const Lapack& lapack,
                   const LfdaOptions& options, const Execution& execution, LfdaSummary* summary) {
  lfda::check_options(options, options.n_components, x);
  const Index count =
      options.n_components > 0 ? options.n_components : std::min(x.n_features, x.n_rows - 1);
  lfda::check_model_size(count, x.n_features, "Lower n_components.");

  const lfda::TrainingRows rows(x, labels, options,
                                {options.standardize, options.leave_out_wild_rows}, execution);
  lfda::Analysis analysis(rows.x(), rows.labels(), options, rows.scaling(), lapack, execution);
  lfda::Eigenpairs pairs = analysis.eigenpairs(count);
  LfdaModel model{analysis.rows().mean, {}, std::vector<double>(count)};
  for (Index k = 0; k < pairs.values.size(); ++k) {
    model.eigenvalues[k] = std::max(pairs.values[k], 0.0) * analysis.variance();
  }

  Dense<double> vectors = analysis.lift(std::move(pairs.vectors));
  if (options.embedding == Embedding::orthonormal) {
    vectors = lfda::orthonormal_columns(std::move(vectors), count, lapack);
  }
  extend_beyond_span(vectors, count, lapack);
  if (options.embedding == Embedding::weighted) {
    for (Index k = 0; k < count; ++k) vectors.col(k) *= std::sqrt(model.eigenvalues[k]);
  }
  model.components = analysis.in_caller_units(vectors);
  make_largest_entries_positive(model.components, x.n_features);

  if (summary != nullptr) *summary = analysis.summary(rows.summary());
  analysis.workers().report(1);
  return model;
}

}  // namespace centroda
