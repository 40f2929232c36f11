#include <algorithm>
#include <cmath>
#include <utility>

#include "centroda/lfda_proto.hpp"
#include "lfda/analysis.hpp"

namespace centroda {
namespace {

using detail::Analysis;
using detail::Dense;

// In the metric W, -|q - m|² = 2 qᵀWm - mᵀWm less a constant for each query. With every direction
// W = B⁻¹, which needs no eigenvectors; with the leading ones V, W = V Vᵀ.
LfdProtoModel fit_mean_prototypes(Analysis& analysis, Index count, const Lapack& lapack) {
  const Dense<double>& means = analysis.means();
  Dense<double> images(means.rows(), means.cols());
  if (count >= analysis.dimension()) {
    images = detail::solve_metric(analysis.metric(), means, lapack);
  } else {
    const Dense<double> vectors = analysis.eigenpairs(count).vectors;
    Dense<double> embedded(count, means.cols());
    detail::multiply(lapack, 1, vectors, 'T', means, embedded);
    detail::multiply(lapack, 1, vectors, 'N', embedded, images);
  }
  LfdProtoModel model;
  for (Index c = 0; c < means.cols(); ++c) {
    model.biases.push_back(-analysis.variance() * means.col(c).dot(images.col(c)));
  }
  images *= 2 * std::sqrt(analysis.variance());
  model.weights = analysis.in_caller_units(analysis.lift(std::move(images)));
  return model;
}

// Half the mean squared distance between classmates, kept clear of 0. The rows' mean squared
// length is 1.
double bandwidth_of(const Eigen::Map<Dense<double>>& support, const detail::Classes& classes) {
  double distances = 0, pairs = 0;
  for (Index c = 0; c < classes.count(); ++c) {
    const auto members = support.middleCols(classes.offsets[c], classes.size(c));
    const Eigen::VectorXd mean = members.rowwise().mean();
    const auto size = static_cast<double>(classes.size(c));
    for (const auto& row : members.colwise()) distances += 2 * size * (row - mean).squaredNorm();
    pairs += size * (size - 1);
  }
  return 0.5 * std::max(distances / std::max(pairs, 1.0), 0.05);
}

// A support row s has the term -|q - s|² / b = (2 q·s - s·s) / b, less a constant for each query.
LfdProtoModel fit_local_prototypes(Analysis& analysis, Index count, const Lapack& lapack) {
  const detail::Rows& rows = analysis.rows();
  const detail::Classes& classes = analysis.classes();
  const Index n_rows = rows.x.n_rows, n_features = rows.x.n_features;
  Dense<double> vectors = analysis.lift(analysis.eigenpairs(count).vectors);
  if (vectors.cols() == 0) vectors.setZero(n_features, 1);

  LfdProtoModel model;
  model.class_offsets = classes.offsets;
  model.components = analysis.in_caller_units(vectors);
  model.weights.resize(n_rows * n_features);
  model.embedded_support.resize(n_rows * vectors.cols());
  Eigen::Map<Dense<double>> support(model.weights.data(), n_features, n_rows);
  Eigen::Map<Dense<double>> embedded(model.embedded_support.data(), vectors.cols(), n_rows);
  rows.copy({{0, n_rows}, classes.order.data()}, rows.all_features(), nullptr, support.data(),
            n_features, analysis.workers());

  const double bandwidth = bandwidth_of(support, classes);
  const Eigen::Map<const detail::Values<double>> scale(rows.scale.data(), n_features);
  const Index step = std::clamp<Index>(detail::kWorkPerCall / vectors.size(), 32, 4096);
  for (Index top = 0; top < n_rows; top += step) {
    auto block = support.middleCols(top, std::min(step, n_rows - top));
    detail::multiply(lapack, std::sqrt(analysis.variance()), vectors, 'T', block,
                     embedded.middleCols(top, block.cols()));
    for (auto row : block.colwise()) {
      model.biases.push_back(-row.squaredNorm() / bandwidth);
      row.array() *= scale * (2 / bandwidth);
    }
    analysis.workers().poll();
  }
  return model;
}

}  // namespace

LfdProtoModel fit_lfd_proto(const MatrixView& x, const std::int32_t* labels, const Lapack& lapack,
                            const LfdProtoOptions& options, const Execution& execution,
                            LfdaSummary* summary) {
  detail::check_options(options, options.n_components, x);
  const bool local = options.prototypes == Prototypes::local;
  if (local) detail::check_model_size(x.n_rows, x, "Use mean prototypes, which keep no rows.");
  const Index count = options.n_components > 0 ? options.n_components : x.n_features;

  Analysis analysis(x, labels, options, options.standardize, lapack, execution);
  LfdProtoModel model = local ? fit_local_prototypes(analysis, count, lapack)
                              : fit_mean_prototypes(analysis, count, lapack);
  model.mean = analysis.rows().mean;
  if (summary != nullptr) *summary = analysis.summary();
  analysis.workers().report(1);
  return model;
}

}  // namespace centroda
