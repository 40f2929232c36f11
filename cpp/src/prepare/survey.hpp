#pragma once

// What a fit learns of X before it trains: the scaling, and the rows that are wild.

#include <memory>
#include <optional>
#include <vector>

#include "centroda/cda.hpp"
#include "prepare/outliers.hpp"

namespace centroda::detail {

// What to do about X.
struct Preparation {
  Standardize standardize = Standardize::automatic;
  bool leave_out_wild_rows = true;  // otherwise they are only reported
};

// Targets with the same weights and wild rows share the pointers.
struct Survey {
  std::shared_ptr<const Scaling> scaling;
  std::optional<WildRows> wild_rows;
  std::shared_ptr<const std::vector<double>> weights;  // if wild rows were left out
};

// The rows to sample for medians, out of `n_rows` with weight.
Index rows_for_medians(Index n_rows, Index n_features, bool sparse);

// Surveys X for each target, in two reads unless rows are wild. The labels must have been checked;
// a target of one class may have none.
std::vector<Survey> survey_features(const MatrixView& x, const Target* targets, Index count,
                                    Preparation preparation, Workers& workers);

}  // namespace centroda::detail
