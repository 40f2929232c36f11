#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "centroda/lfda_proto.hpp"
#include "lfda/products.hpp"
#include "lfda/proto_temperature.hpp"
#include "lfda/queries.hpp"
#include "lfda/unit_rows.hpp"
#include "runtime/errors.hpp"

namespace centroda {

namespace lfda = detail::lfda;

namespace {

using detail::Interval;
using detail::refuse;

// Up to a tile of centred queries.
struct Queries {
  const double* values;
  Index count, stride;
};

void score_by_means(const LfdProtoView& model, Queries queries, double* scores) {
  lfda::project_block(queries.values, queries.count, queries.stride, model.weights, model.n_classes,
                      model.n_features, scores);
  for (Index i = 0; i < queries.count; ++i, scores += model.n_classes) {
    std::transform(scores, scores + model.n_classes, model.biases, scores, std::plus<>());
  }
}

// Each query's softmax-weighted mean of some embedded support rows. The rows come a tile at a time,
// so the sums are rescaled whenever a larger term turns up.
class LocalPrototypes {
 public:
  LocalPrototypes(const LfdProtoView& model, Queries queries)
      : model_(model),
        queries_(queries),
        stride_(detail::round_up(model.n_components, simd::kPadding)),
        terms_(queries.count * simd::kTileRows),
        sums_(queries.count * stride_) {
    for (Index i = 0; i < queries.count; ++i) sum_rows_.push_back(sums_.data() + i * stride_);
  }

  void average(Interval support) {
    std::fill_n(sums_.data(), queries_.count * stride_, 0.0);
    peaks_.assign(queries_.count, std::numeric_limits<double>::lowest());
    totals_.assign(queries_.count, 0.0);
    for (Index top = support.begin; top < support.end; top += simd::kTileRows) {
      add(top, static_cast<int>(std::min<Index>(simd::kTileRows, support.end - top)));
    }
  }

  // -|q - p|² + |q|², where q is the embedding of query i and p its prototype.
  double score(Index i, const double* embedded) const {
    double sum = 0;
    for (Index k = 0; k < model_.n_components; ++k) {
      const double prototype = sum_rows_[i][k] / totals_[i];
      sum += prototype * (2 * embedded[k] - prototype);
    }
    return sum;
  }

 private:
  void add(Index top, int count) {
    const auto& loops = simd::matrix_kernels<double>().dense;
    const Index n_features = model_.n_features, n_components = model_.n_components;
    const auto n_queries = static_cast<int>(queries_.count);
    loops.project(simd::row_pointers(model_.weights + top * n_features, count, n_features).data(),
                  count, simd::row_pointers(queries_.values, n_queries, queries_.stride).data(),
                  n_queries, n_features, terms_.data());
    for (Index i = 0; i < n_queries; ++i) {
      double* terms = terms_.data() + i * simd::kTileRows;
      std::transform(terms, terms + count, model_.biases + top, terms, std::plus<>());
      const double peak = std::max(peaks_[i], *std::max_element(terms, terms + count));
      if (peak > peaks_[i] && totals_[i] > 0) {
        const double shrink = std::exp(peaks_[i] - peak);
        totals_[i] *= shrink;
        for (Index k = 0; k < n_components; ++k) sum_rows_[i][k] *= shrink;
      }
      peaks_[i] = peak;
      for (int j = 0; j < count; ++j) terms[j] -= peak;
      simd::vector_kernels<double>().exp(terms, count);
      totals_[i] = std::accumulate(terms, terms + count, totals_[i]);
    }
    const double* embedded = model_.embedded_support + top * n_components;
    loops.accumulate(simd::row_pointers(embedded, count, n_components).data(), count, terms_.data(),
                     n_queries, 0, n_components, sum_rows_.data());
  }

  const LfdProtoView& model_;
  Queries queries_;
  Index stride_;
  detail::Buffer<double> terms_, sums_;
  std::vector<double*> sum_rows_;
  std::vector<double> peaks_, totals_;
};

void score_by_local_prototypes(const LfdProtoView& model, Queries queries, double* scores) {
  std::vector<double> embedded(queries.count * model.n_components);
  lfda::project_block(queries.values, queries.count, queries.stride, model.components,
                      model.n_components, model.n_features, embedded.data());
  LocalPrototypes prototypes(model, queries);
  for (Index c = 0; c < model.n_classes; ++c) {
    prototypes.average({model.class_offsets[c], model.class_offsets[c + 1]});
    for (Index i = 0; i < queries.count; ++i) {
      scores[i * model.n_classes + c] = prototypes.score(i, &embedded[i * model.n_components]);
    }
  }
}

void check_classes(const LfdProtoView& model) {
  if (model.n_classes < 1) refuse("The model has no classes.");
  if (model.n_components == 0) return;
  const Index *begin = model.class_offsets, *end = begin + model.n_classes + 1;
  if (*begin != 0 || end[-1] != model.n_support ||
      std::adjacent_find(begin, end, std::greater_equal<>()) != end) {
    refuse("The model's class_offsets must rise from 0 to its ", model.n_support, " support rows.");
  }
}

}  // namespace

LfdProtoView LfdProtoModel::view() const {
  const auto size = [](const auto& values) { return static_cast<Index>(values.size()); };
  const bool local = !class_offsets.empty();
  const Index n_features = size(mean), n_support = local ? size(biases) : 0;
  const Index n_components = n_features > 0 ? size(components) / n_features : 0;
  if (size(weights) != size(biases) * n_features || local != (n_components > 0) ||
      size(components) != n_components * n_features ||
      size(embedded_support) != n_support * n_components || origin.size() != scales.size() ||
      (!origin.empty() && size(origin) != n_features)) {
    refuse("The sizes of the vectors in the LfdProtoModel disagree.");
  }
  return {n_features,
          local ? size(class_offsets) - 1 : size(biases),
          n_support,
          n_components,
          mean.data(),
          weights.data(),
          biases.data(),
          class_offsets.data(),
          components.data(),
          embedded_support.data(),
          origin.empty() ? nullptr : origin.data(),
          scales.empty() ? nullptr : scales.data(),
          temperature};
}

std::vector<double> prototype_scores(const LfdProtoView& model, const MatrixView& x,
                                     const Execution& execution) {
  check_classes(model);
  const bool normalized = model.origin != nullptr && model.scales != nullptr;
  lfda::Rows rows =
      lfda::centred_queries(x, normalized ? model.origin : model.mean, model.n_features);
  if (normalized) rows.scale.assign(model.scales, model.scales + model.n_features);
  const auto score = model.n_components > 0 ? score_by_local_prototypes : score_by_means;
  const Index work = (model.n_classes + model.n_support) * (model.n_features + model.n_components);
  std::vector<double> scores(x.n_rows * model.n_classes);
  const auto score_block = [&](Interval range, double* block, Index stride) {
    if (normalized) {
      lfda::QueryBlock queries(block, model.n_features, range.size(), stride);
      lfda::to_unit_length(queries);
      queries.colwise() -= Eigen::Map<const Eigen::VectorXd>(model.mean, model.n_features);
    }
    double* results = &scores[range.begin * model.n_classes];
    score(model, {block, range.size(), stride}, results);
    lfda::check_results(results, range.size() * model.n_classes, x);
  };
  lfda::for_each_query_block<double>(rows, work, execution, score_block);
  return scores;
}

std::vector<std::int32_t> predict(const LfdProtoView& model, const MatrixView& x,
                                  const Execution& execution) {
  return lfda::best_of_each_row(prototype_scores(model, x, execution), model.n_classes);
}

std::vector<std::int32_t> predict(const LfdProtoModel& model, const MatrixView& x,
                                  const Execution& execution) {
  return predict(model.view(), x, execution);
}

std::vector<double> prototype_probabilities(const LfdProtoView& model, const MatrixView& x,
                                            const Execution& execution) {
  return lfda::softmax_rows(prototype_scores(model, x, execution), model.n_classes,
                            model.temperature);
}

}  // namespace centroda
