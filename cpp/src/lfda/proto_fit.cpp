#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "centroda/lfda_proto.hpp"
#include "lfda/analysis.hpp"
#include "lfda/leave_one_out.hpp"
#include "lfda/proto_temperature.hpp"
#include "lfda/training_rows.hpp"
#include "lfda/unit_rows.hpp"

namespace centroda {

namespace lfda = detail::lfda;

namespace {

using lfda::Analysis;
using lfda::Dense;
using lfda::ScoredRows;

// Enough held-out rows to know an accuracy within about two points.
constexpr Index kEnoughRows = 500;

// In the metric W, -|q - m|² = 2 qᵀWm - mᵀWm less a constant for each query. `images` holds Wm.
LfdProtoModel mean_prototypes(const Analysis& analysis, Dense<double> images) {
  const Dense<double>& means = analysis.means();
  LfdProtoModel model;
  for (Index c = 0; c < means.cols(); ++c) {
    model.biases.push_back(-analysis.variance() * means.col(c).dot(images.col(c)));
  }
  images *= 2 * std::sqrt(analysis.variance());
  model.weights = analysis.in_caller_units(analysis.lift(std::move(images)));
  return model;
}

// With the leading eigenvectors V, W = V Vᵀ.
LfdProtoModel fit_projected_prototypes(Analysis& analysis, Index count, const Lapack& lapack) {
  const Dense<double>& means = analysis.means();
  const Dense<double> vectors = analysis.eigenpairs(count).vectors;
  Dense<double> embedded(vectors.cols(), means.cols()), images(means.rows(), means.cols());
  lfda::multiply(lapack, 1, vectors, 'T', means, embedded);
  lfda::multiply(lapack, 1, vectors, 'N', embedded, images);
  return mean_prototypes(analysis, std::move(images));
}

// Half the mean squared distance between classmates, kept clear of 0. The rows' mean squared
// length is 1.
double bandwidth_of(const Eigen::Map<Dense<double>>& support, const lfda::Classes& classes) {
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
  const lfda::Rows& rows = analysis.rows();
  const lfda::Classes& classes = analysis.classes();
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
  const Eigen::Map<const lfda::Values<double>> scale(rows.scale.data(), n_features);
  const Index step = std::clamp<Index>(lfda::kWorkPerCall / vectors.size(), 32, 4096);
  for (Index top = 0; top < n_rows; top += step) {
    auto block = support.middleCols(top, std::min(step, n_rows - top));
    lfda::multiply(lapack, std::sqrt(analysis.variance()), vectors, 'T', block,
                   embedded.middleCols(top, block.cols()));
    for (auto row : block.colwise()) {
      model.biases.push_back(-row.squaredNorm() / bandwidth);
      row.array() *= scale * (2 / bandwidth);
    }
    analysis.workers().poll();
  }
  return model;
}

Index components_of(const LfdProtoOptions& options, const Analysis& analysis) {
  return options.n_components > 0 ? options.n_components : analysis.rows().x.n_features;
}

LfdProtoModel fit_by_eigenvectors(Analysis& analysis, const LfdProtoOptions& options,
                                  const Lapack& lapack) {
  const auto fit =
      options.prototypes == Prototypes::local ? fit_local_prototypes : fit_projected_prototypes;
  LfdProtoModel model = fit(analysis, components_of(options, analysis), lapack);
  model.mean = analysis.rows().mean;
  return model;
}

// The settings for a step inside a fit, which keeps the fit's progress and answers cancellation.
Execution within(detail::Workers& workers) {
  return {workers.count(), workers.budget.left(), [&workers](double) {
            workers.poll();
            return true;
          }};
}

// The rows at these positions in the order of the classes, and their labels.
struct Subset {
  Subset(const lfda::Rows& rows, const std::vector<Index>& positions, Analysis& analysis)
      : values(rows.x.n_features, positions.size()) {
    std::vector<std::int32_t> list;
    for (const Index position : positions) {
      list.push_back(analysis.classes().order[position]);
      labels.push_back(analysis.classes().labels[list.back()]);
    }
    rows.copy({{0, values.cols()}, list.data()}, rows.all_features(), nullptr, values.data(),
              values.rows(), analysis.workers());
  }

  MatrixView view() const { return dense_view(values.data(), values.cols(), values.rows()); }

  Dense<double> values;
  std::vector<std::int32_t> labels;
};

ScoredRows score_training_rows(const LfdProtoModel& model, const std::vector<Index>& positions,
                               Analysis& analysis) {
  const Subset rows(lfda::rows_as_given(analysis.rows().x), positions, analysis);
  return {prototype_scores(model.view(), rows.view(), within(analysis.workers())), rows.labels};
}

// With many rows for each feature and class, one row hardly moves the metric or a mean. It does
// make its own local prototype, so it gets no weight there.
ScoredRows score_without_refitting(LfdProtoModel& model, Analysis& analysis) {
  const std::vector<Index> positions = analysis.classes().sample(kEnoughRows, 10);
  const std::vector<double> biases = model.biases;
  if (!model.class_offsets.empty()) {
    for (const Index at : positions) model.biases[at] = std::numeric_limits<float>::lowest();
  }
  ScoredRows scored = score_training_rows(model, positions, analysis);
  model.biases = biases;
  return scored;
}

// Each fold leaves out a tenth of each class, or one row. Fewer rows would give another metric.
ScoredRows score_by_folds(LfdProtoOptions options, Analysis& analysis, const Lapack& lapack) {
  constexpr Index kPeriod = 10, kMostFolds = 5;
  const lfda::Classes& classes = analysis.classes();
  const Execution execution = within(analysis.workers());
  options.gamma = analysis.options().gamma;
  ScoredRows scored;
  for (Index fold = 0; fold < kMostFolds && scored.count() < kEnoughRows; ++fold) {
    std::vector<Index> kept, left_out;
    for (Index c = 0; c < classes.count(); ++c) {
      for (Index i = 0; i < classes.size(c); ++i) {
        (classes.size(c) > 1 && i % kPeriod == fold ? left_out : kept)
            .push_back(classes.offsets[c] + i);
      }
    }
    if (left_out.empty()) break;
    const Subset support(analysis.solved_rows(), kept, analysis);
    const Subset queries(analysis.solved_rows(), lfda::thinned(left_out, classes), analysis);
    Analysis part(support.view(), support.labels.data(), options,
                  lfda::plain_scaling(support.view(), Standardize::never, execution), lapack,
                  execution);
    const LfdProtoModel model = fit_by_eigenvectors(part, options, lapack);
    for (const double score : prototype_scores(model.view(), queries.view(), execution)) {
      scored.scores.push_back(score * analysis.variance());
    }
    scored.labels.insert(scored.labels.end(), queries.labels.begin(), queries.labels.end());
  }
  return scored;
}

// One row a class leaves no metric to shrink, but among a network's features about half of a row's
// offset from the mean is its own. So, as James and Stein do, move each prototype towards the mean.
void halve_prototypes(LfdProtoModel& model) {
  for (double& weight : model.weights) weight /= 2;
  for (double& bias : model.biases) bias /= 4;
}

LfdProtoModel fit_and_calibrate(Analysis& analysis, const LfdProtoOptions& options,
                                const Lapack& lapack) {
  constexpr Index kManyRowsEach = 20;
  const lfda::Classes& classes = analysis.classes();
  const Index n_rows = analysis.rows().x.n_rows;
  LfdProtoModel model;
  ScoredRows held_out;
  if (options.prototypes == Prototypes::mean &&
      components_of(options, analysis) >= analysis.dimension()) {
    // With every direction W = B⁻¹, which needs no eigenvectors.
    lfda::Pencil pencil = analysis.pencil(false);
    model = mean_prototypes(analysis, lfda::solve_metric(pencil.metric, analysis.means(), lapack));
    model.mean = analysis.rows().mean;
    const Index count = std::clamp(n_rows / 8, kEnoughRows, 8 * kEnoughRows);
    held_out = lfda::leave_one_out(analysis, pencil, classes.sample(count, 1), lapack);
  } else {
    model = fit_by_eigenvectors(analysis, options, lapack);
    held_out = n_rows >= kManyRowsEach * std::max(analysis.dimension(), classes.count())
                   ? score_without_refitting(model, analysis)
                   : score_by_folds(options, analysis, lapack);
  }
  if (held_out.count() > 0) {
    model.temperature = lfda::fit_temperature(held_out);
    return model;
  }
  if (options.automatic_shrinkage && options.normalize == Normalize::length &&
      options.prototypes == Prototypes::mean) {
    halve_prototypes(model);
  }
  std::vector<Index> each_class(classes.offsets.begin(), classes.offsets.end() - 1);
  const ScoredRows rows = score_training_rows(model, lfda::thinned(each_class, classes), analysis);
  model.temperature = lfda::one_shot_temperature(rows.mean_margin(), classes.count());
  return model;
}

}  // namespace

LfdProtoModel fit_lfd_proto(const MatrixView& x, const std::int32_t* labels, const Lapack& lapack,
                            const LfdProtoOptions& options, const Execution& execution,
                            LfdaSummary* summary) {
  lfda::check_options(options, options.n_components, x);
  if (options.prototypes == Prototypes::local) {
    lfda::check_model_size(x.n_rows, x.n_features, "Use mean prototypes, which keep no rows.");
  }
  // At unit length an outlier can do no harm, unless it has moved the origin or the scales.
  const bool harmless =
      options.normalize == Normalize::length && options.standardize == Standardize::never;
  const lfda::TrainingRows rows(x, labels, options,
                                {options.standardize, options.leave_out_wild_rows && !harmless},
                                execution);
  LfdProtoOptions chosen = options;
  if (options.automatic_shrinkage) {
    chosen.shrinkage = lfda::automatic_shrinkage(
        static_cast<double>(rows.x().n_rows - rows.n_classes()), rows.n_classes(), x.n_features);
  }
  std::optional<lfda::UnitRows> unit_rows;
  if (options.normalize != Normalize::never) {
    unit_rows.emplace(rows.x(), options.normalize, rows.scaling(), execution);
  }
  const MatrixView view = unit_rows ? unit_rows->view() : rows.x();
  Analysis analysis(
      view, rows.labels(), chosen,
      unit_rows ? lfda::plain_scaling(view, Standardize::never, execution) : rows.scaling(), lapack,
      execution);
  LfdProtoModel model = fit_and_calibrate(analysis, chosen, lapack);
  if (unit_rows) {
    model.origin = unit_rows->origin();
    model.scales = unit_rows->scales();
  }
  if (summary != nullptr) *summary = analysis.summary(rows.summary());
  analysis.workers().report(1);
  return model;
}

}  // namespace centroda
