#pragma once

#include "validation/rounds.hpp"

namespace centroda::detail {

// What a round's model says of its test rows. Each kind is computed once, if it is asked for.
class Predictions {
 public:
  // The rows are those of x that `rows` lists, and `truth` has their labels.
  Predictions(const RoundModel& fitted, const TrainingLabels& labeling, const MatrixView& x,
              Indices rows, const Labels& truth, const Execution& execution)
      : fitted_(fitted),
        labeling_(labeling),
        x_(x),
        rows_(rows),
        truth_(truth),
        execution_(execution) {}

  double score(Scoring metric);

  // Rows by the column's classes, with 0 for one that was not trained on.
  const std::vector<double>& probabilities();

 private:
  const Labels& predicted();
  std::vector<double> decisions() const;
  double roc_auc_of_probabilities(decltype(roc_auc_ovr)* average, bool weighted);

  const RoundModel& fitted_;
  const TrainingLabels& labeling_;
  const MatrixView& x_;
  Indices rows_;
  const Labels& truth_;
  const Execution& execution_;
  Labels predicted_;
  std::vector<double> probabilities_;
};

}  // namespace centroda::detail
