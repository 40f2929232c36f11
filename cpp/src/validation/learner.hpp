#pragma once

// Fitting a few rounds of a study together, and scoring their models.

#include <variant>
#include <vector>

#include "centroda/detail/cross_validation.hpp"
#include "validation/metrics.hpp"

namespace centroda::detail {

// A round's labels and weights for the rows of the matrix that it is fitted on.
struct Lesson {
  const LabelColumn* column = nullptr;
  Labels labels;                // places among `classes`
  std::vector<double> weights;  // empty for ones
  Labels classes;               // those of the column's that have a training row

  // From the column's labels. `own_weights` is empty, or how often each row is trained on.
  Lesson(const LabelColumn& own_column, Labels own_labels, std::vector<double> own_weights);
};

struct Learned {
  std::variant<CdaModel, LogisticModel> model;
  std::uint8_t doubts = 0;
};

// A model for each lesson, as the estimator would fit it. A calibration that cannot change the
// study's metric is left out.
std::vector<Learned> learn(const Study& study, const MatrixView& x,
                           const std::vector<Lesson>& lessons, const Execution& execution);

// Rows to score: those of x that `rows` lists, or all if it is null. `truth` has their labels.
struct Exam {
  MatrixView x;
  const Indices* rows = nullptr;
  const Labels& truth;
};

double score(Scoring metric, const Learned& learned, const Lesson& lesson, const Exam& exam,
             const Execution& execution);

}  // namespace centroda::detail
