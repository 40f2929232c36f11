#pragma once

// Fitting a few rounds of a study together, and scoring their models.

#include <variant>
#include <vector>

#include "centroda/detail/cross_validation.hpp"
#include "validation/metrics.hpp"

namespace centroda::detail {

// A round's labels and weights for the rows of the matrix that it is fitted on.
struct TrainingLabels {
  const LabelColumn* column = nullptr;
  Labels labels;                // places among `classes`
  std::vector<double> weights;  // empty for ones
  Labels classes;               // those of the column's that have a training row

  // From the column's labels. `own_weights` is empty, or how often each row is trained on.
  TrainingLabels(const LabelColumn& own_column, Labels own_labels, std::vector<double> own_weights);
};

struct RoundModel {
  std::uint8_t flags = 0;
  std::variant<CdaModel, LogisticModel> model;
};

// A model for each labeling, as the estimator would fit it. A calibration that cannot change the
// study's metric is left out.
std::vector<RoundModel> fit_rounds(const Study& study, const MatrixView& x,
                                   const std::vector<TrainingLabels>& labelings,
                                   const Execution& execution);

// Rows to score: those of x that `rows` lists. `truth` has their labels.
struct TestRows {
  MatrixView x;
  Indices rows;
  const Labels& truth;
};

double score(Scoring metric, const RoundModel& fitted, const TrainingLabels& labeling,
             const TestRows& tested, const Execution& execution);

}  // namespace centroda::detail
