#pragma once

// Fitting a few rounds of a study together.

#include <string>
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
  std::vector<int> classes;     // those of the column's that have a training row

  // From the column's labels. `own_weights` is empty, or how often each row is trained on.
  TrainingLabels(const LabelColumn& own_column, Labels own_labels, std::vector<double> own_weights);

  const double* weights_or_null() const { return weights.empty() ? nullptr : weights.data(); }
};

struct RoundModel {
  std::uint8_t flags = 0;
  std::variant<CdaModel, LogisticModel> model = {};
  std::string failure = {};  // if its flags say that it failed
};

// A model for each labeling, as the estimator would fit it. A calibration that cannot change what
// the study gives is left out. `groups` is null, or has an entry for each row of x.
std::vector<RoundModel> fit_rounds(const Study& study, const MatrixView& x,
                                   const std::vector<TrainingLabels>& labelings,
                                   const std::int32_t* groups, const Execution& execution);

}  // namespace centroda::detail
