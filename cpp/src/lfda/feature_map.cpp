#include "lfda/feature_map.hpp"

#include <algorithm>
#include <cmath>

#include "lfda/analysis.hpp"
#include "lfda/products.hpp"
#include "lfda/proto_temperature.hpp"
#include "lfda/queries.hpp"
#include "lfda/unit_rows.hpp"
#include "runtime/errors.hpp"
#include "runtime/random.hpp"

namespace centroda {

namespace lfda = detail::lfda;

using detail::Interval;
using detail::refuse;
using lfda::Dense;

namespace {

void map_rows(const FeatureMapView& map, const lfda::Rows& rows, Interval range, double* out) {
  Dense<double> given(map.n_features, range.size());
  rows.copy({range}, rows.all_features(), nullptr, given.data(), given.rows());
  lfda::check_results(given.data(), given.size(), rows.x);
  if (map.unit_length) lfda::to_unit_length(given);
  Eigen::Map<Dense<double>> mapped(out, map.width(), range.size());
  if (map.n_random_features == 0) {
    mapped = given;
    return;
  }
  lfda::project_block(given.data(), given.cols(), given.rows(), map.random_directions,
                      map.n_random_features, map.n_features, out);
  mapped = mapped.cwiseMax(0);
}

}  // namespace

void lfda::check_sizes(const FeatureMapView& map) {
  if (map.n_features < 1) refuse("n_features=", map.n_features, " must be at least 1.");
  if (map.n_random_features < 0) {
    refuse("n_random_features=", map.n_random_features, " is negative.");
  }
  if (map.width() > kLargestSolve) {
    refuse("The covariance of ", map.width(), " features would take ",
           gigabytes(map.width(), map.width()), " GB; the limit is ", kLargestSolve,
           " features. Pass n_random_features from 1 to ", kLargestSolve, ".");
  }
  check_model_size(map.n_random_features, map.n_features, "Lower n_random_features.");
}

void lfda::for_each_mapped_block(
    const FeatureMapView& map, const MatrixView& x, const Execution& execution,
    const std::function<void(Interval, Eigen::Map<Dense<double>>)>& body) {
  constexpr Index kTaskRows = 48;
  check_sizes(map);
  const Rows rows = centred_queries(x, std::vector<double>(map.n_features).data(), map.n_features);
  const Index width = map.width();
  const Index step = std::min(x.n_rows, std::clamp<Index>(kWorkPerCall / (width * width), 48, 960));
  Workers workers(execution, static_cast<double>(step * map.n_features) *
                                 (1 + static_cast<double>(map.n_random_features) / 20));
  Buffer<double> block(step * width);
  for (Index top = 0; top < x.n_rows; top += step) {
    const Interval range{top, std::min(top + step, x.n_rows)};
    workers.for_parts(range.size(), kTaskRows, [&](Interval part, int) {
      map_rows(map, rows, {top + part.begin, top + part.end}, block.data() + part.begin * width);
    });
    body(range, {block.data(), width, range.size()});
    workers.report(static_cast<double>(range.end) / static_cast<double>(x.n_rows));
  }
}

FeatureMapView FeatureMap::view() const {
  const auto size = static_cast<Index>(random_directions.size());
  if (n_features < 1 || size % n_features != 0) {
    refuse("The FeatureMap has ", size, " entries in its directions, for ", n_features,
           " features.");
  }
  return {n_features, unit_length, size / n_features, random_directions.data()};
}

// Box and Muller's transform. The variance 2 / n_random_features keeps a row's length on average.
FeatureMap make_feature_map(Index n_features, bool unit_length, Index n_random_features,
                            std::uint64_t seed) {
  constexpr double kTurn = 2 * EIGEN_PI;
  lfda::check_sizes({n_features, unit_length, n_random_features});
  FeatureMap map{n_features, unit_length, std::vector<double>(n_random_features * n_features)};
  detail::Random random(seed, 0);
  for (double& entry : map.random_directions) {
    const double square =
        -4 * std::log(1 - random.uniform()) / static_cast<double>(n_random_features);
    entry = std::sqrt(square) * std::cos(kTurn * random.uniform());
  }
  return map;
}

std::vector<double> mapped_scores(const FeatureMapView& map, const LfdProtoView& prototypes,
                                  const MatrixView& x, const Execution& execution) {
  if (!map.unit_length && map.n_random_features == 0) {
    return prototype_scores(prototypes, x, execution);
  }
  if (prototypes.n_classes < 1) refuse("The model has no classes.");
  lfda::check_dense(x);
  std::vector<double> scores;
  scores.reserve(x.n_rows * prototypes.n_classes);
  const Execution quiet{execution.n_threads, execution.memory_budget, nullptr};
  lfda::for_each_mapped_block(map, x, execution, [&](Interval, const auto& block) {
    const std::vector<double> part =
        prototype_scores(prototypes, dense_view(block.data(), block.cols(), block.rows()), quiet);
    scores.insert(scores.end(), part.begin(), part.end());
  });
  return scores;
}

std::vector<std::int32_t> predict(const IncrementalProtoModel& model, const MatrixView& x,
                                  const Execution& execution) {
  const LfdProtoView prototypes = model.prototypes.view();
  return lfda::best_of_each_row(mapped_scores(model.map.view(), prototypes, x, execution),
                                prototypes.n_classes);
}

std::vector<double> mapped_probabilities(const FeatureMapView& map, const LfdProtoView& prototypes,
                                         const MatrixView& x, const Execution& execution) {
  return lfda::softmax_rows(mapped_scores(map, prototypes, x, execution), prototypes.n_classes,
                            prototypes.temperature);
}

}  // namespace centroda
