#pragma once

// A classifier that learns from a stream: class means and one shared covariance. It keeps no rows,
// and their order changes only the rounding. Only learning needs LAPACK.

#include <cstdint>
#include <optional>
#include <vector>

#include "centroda/export.hpp"
#include "centroda/lfda_proto.hpp"

namespace centroda {

/// A FeatureMap in an array that the caller owns.
struct FeatureMapView {
  Index n_features = 0;
  bool unit_length = false;
  Index n_random_features = 0;
  const double* random_directions = nullptr;

  /// The length of a mapped row.
  Index width() const { return n_random_features > 0 ? n_random_features : n_features; }
};

/// What is done to each row first: it may be scaled to unit length, and then replaced by
/// max(0, random_directions · x).
struct FeatureMap {
  Index n_features = 0;
  bool unit_length = false;
  std::vector<double> random_directions{};  ///< n_random_features x n_features by rows, or empty

  /// Throws std::invalid_argument if the sizes disagree.
  CENTRODA_EXPORT FeatureMapView view() const;
};

/// Draws Gaussian directions. Throws std::invalid_argument if a mapped row would have over 20,000
/// values, or the directions over 2³⁰.
CENTRODA_EXPORT FeatureMap make_feature_map(Index n_features, bool unit_length = false,
                                            Index n_random_features = 0, std::uint64_t seed = 0);

/// All that is kept of the mapped rows. It starts empty.
struct ClassStatistics {
  std::vector<double> counts;   ///< The rows of each class, or their total weight
  std::vector<double> means;    ///< n_classes x width, by rows
  std::vector<double> scatter;  ///< Of the rows about their means: width x width, upper triangle
  double dropped_freedom = 0;   ///< The rows less one of each dropped class
};

/// The statistics with the rows of dense X added. A label past the last class adds classes up to
/// it. `weights` may be null; a weight counts as so many rows, and at 0 the label is not read.
/// Pass a copy of the statistics to keep them if this throws. The summary gets the wild_rows and
/// mixed_units of this batch alone; no row is left out.
CENTRODA_EXPORT ClassStatistics add_rows(ClassStatistics statistics, const FeatureMapView& map,
                                         const MatrixView& x, const std::int32_t* labels,
                                         const double* weights, const Lapack& lapack,
                                         const Execution& execution = {},
                                         LfdaSummary* summary = nullptr);

/// Removes a class, and renumbers the later ones. Its spread stays in the shared scatter.
CENTRODA_EXPORT void drop_class(ClassStatistics& statistics, Index label);

/// The prototypes of the mapped rows, as fit_lfd_proto gives them with the uniform affinity. Only
/// the temperature differs: it is estimated from the statistics. Every class needs a row. Without
/// a shrinkage, one is chosen from the numbers of rows, classes and features.
CENTRODA_EXPORT LfdProtoModel solve_prototypes(const ClassStatistics& statistics,
                                               const Lapack& lapack,
                                               std::optional<double> shrinkage = std::nullopt,
                                               const Execution& execution = {},
                                               LfdaSummary* summary = nullptr);

/// prototype_scores and prototype_probabilities, for the mapped rows of X.
CENTRODA_EXPORT std::vector<double> mapped_scores(const FeatureMapView& map,
                                                  const LfdProtoView& prototypes,
                                                  const MatrixView& x,
                                                  const Execution& execution = {});
CENTRODA_EXPORT std::vector<double> mapped_probabilities(const FeatureMapView& map,
                                                         const LfdProtoView& prototypes,
                                                         const MatrixView& x,
                                                         const Execution& execution = {});

/// What a model file holds. Predicting does not read the statistics.
struct IncrementalProtoModel {
  FeatureMap map;
  ClassStatistics statistics;
  LfdProtoModel prototypes;
};

/// The class of each row of dense X: the first with the largest of mapped_scores.
CENTRODA_EXPORT std::vector<std::int32_t> predict(const IncrementalProtoModel& model,
                                                  const MatrixView& x,
                                                  const Execution& execution = {});

}  // namespace centroda
