#pragma once

// What a fit learns of X before it trains: the scaling, and the outliers.

#include "backend/backend.hpp"
#include "centroda/detail/survey.hpp"

namespace centroda::detail {

// Gives these targets their scaling and their outliers. That takes two reads of X, and more only if
// it has far rows or mixed units. Targets with the same weights and findings share one scaling.
void survey(Backend& backend, const Targets& some, SurveyOptions options, Workers& workers);

// The same for one target on rows in this process, for the methods that are not linear models.
struct Survey : SurveyResult {
  std::shared_ptr<const Scaling> scaling;
};

Survey survey(const MatrixView& x, const Target& target, SurveyOptions options,
              const Execution& execution);

}  // namespace centroda::detail
