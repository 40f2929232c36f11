#pragma once

// What a fit learns of X before it trains: the scaling, and the outliers.

#include "backend/backend.hpp"

namespace centroda::detail {

struct SurveyOptions {
  Standardize standardize = Standardize::automatic;
  bool leave_out_outliers = true;  // otherwise they are only reported
};

// Gives these targets their scaling and their outliers, in two reads of X unless it has any.
// Targets with the same weights and outliers share one scaling.
void survey(Backend& backend, const Targets& some, SurveyOptions options, Workers& workers);

// The same for one target on rows in this process, for the methods that are not linear models.
struct Survey : FeatureScales {
  std::shared_ptr<const Scaling> scaling;
};

Survey survey(const MatrixView& x, const Target& target, SurveyOptions options,
              const Execution& execution);

}  // namespace centroda::detail
