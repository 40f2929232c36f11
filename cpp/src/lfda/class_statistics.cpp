#include <algorithm>
#include <cmath>

#include "centroda/detail/inspection.hpp"
#include "lfda/analysis.hpp"
#include "lfda/feature_map.hpp"
#include "matrix/moments.hpp"
#include "runtime/errors.hpp"

namespace centroda {

namespace lfda = detail::lfda;

using detail::checked_weight_of;
using detail::refuse;
using detail::weight_of;
using lfda::Dense;

namespace {

// One more than the largest label that has weight.
Index count_classes(const std::int32_t* labels, const double* weights, Index n_rows) {
  if (labels == nullptr && n_rows > 0) refuse("The labels are null.");
  Index count = 0;
  for (Index row = 0; row < n_rows; ++row) {
    if (checked_weight_of(weights, row) == 0) continue;
    if (labels[row] < 0)
      refuse("Row ", row, " has the label ", labels[row], ". Number them from 0.");
    count = std::max(count, Index{labels[row]} + 1);
  }
  return count;
}

void make_room(ClassStatistics& statistics, Index n_classes, Index width) {
  if (!statistics.counts.empty() && lfda::width_of(statistics) != width) {
    refuse("The statistics have ", lfda::width_of(statistics), " features, but the map gives ",
           width, ".");
  }
  n_classes = std::max(n_classes, static_cast<Index>(statistics.counts.size()));
  lfda::check_model_size(n_classes, width,
                         "It has a row for each class; use fewer classes or features.");
  statistics.counts.resize(n_classes);
  statistics.means.resize(n_classes * width);
  statistics.scatter.resize(width * width);
}

}  // namespace

Index lfda::width_of(const ClassStatistics& statistics) {
  if (statistics.counts.empty()) refuse("The statistics have no class yet.");
  const std::size_t width = statistics.means.size() / statistics.counts.size();
  if (width == 0 || statistics.means.size() != width * statistics.counts.size() ||
      statistics.scatter.size() != width * width) {
    refuse("The sizes of the vectors in the ClassStatistics disagree.");
  }
  return static_cast<Index>(width);
}

// Welford's update, which subtracts no large sums: a row of weight w at d from the mean of a class
// of weight n moves that mean by d w / (n + w), and adds d dᵀ n w / (n + w) to the scatter.
ClassStatistics add_rows(ClassStatistics statistics, const FeatureMapView& map, const MatrixView& x,
                         const std::int32_t* labels, const double* weights, const Lapack& lapack,
                         const Execution& execution, LfdaSummary* summary) {
  lfda::check_routines(lapack);
  lfda::check_dense(x);
  lfda::check_sizes(map);
  const Index width = map.width();
  make_room(statistics, count_classes(labels, weights, x.n_rows), width);
  Eigen::Map<Dense<double>> scatter(statistics.scatter.data(), width, width);
  Eigen::Map<Dense<double>> means(statistics.means.data(), width,
                                  static_cast<Index>(statistics.counts.size()));
  lfda::for_each_mapped_block(map, x, execution, [&](detail::Interval range, auto block) {
    for (Index row = range.begin; row < range.end; ++row) {
      auto offset = block.col(row - range.begin);
      const double weight = weight_of(weights, row);
      if (weight == 0) {
        offset.setZero();
        continue;
      }
      double& count = statistics.counts[labels[row]];
      const double share = weight / (count + weight);
      offset -= means.col(labels[row]);
      means.col(labels[row]) += share * offset;
      offset *= std::sqrt(count * share);
      count += weight;
    }
    lfda::add_square(lapack, block, 'N', scatter);
  });
  const Eigen::Map<const Eigen::VectorXd> counts(statistics.counts.data(), means.cols());
  if (!std::isfinite(scatter.trace() + means.colwise().squaredNorm().dot(counts))) {
    detail::refuse_non_finite(x);
  }
  if (summary != nullptr) lfda::inspect_batch(x, labels, weights, execution, *summary);
  return statistics;
}

void drop_class(ClassStatistics& statistics, Index label) {
  const Index width = lfda::width_of(statistics);
  auto& [counts, means, scatter, dropped_freedom] = statistics;
  if (label < 0 || label >= static_cast<Index>(counts.size())) {
    refuse("There is no class ", label, " among the ", counts.size(), ".");
  }
  dropped_freedom += std::max(counts[label] - 1, 0.0);
  counts.erase(counts.begin() + label);
  means.erase(means.begin() + label * width, means.begin() + (label + 1) * width);
}

}  // namespace centroda
