#pragma once

// feature_scales, with all that Python's estimators need. This may change in any release.

#include "centroda/cda.hpp"

namespace centroda::detail {

struct SurveyOptions {
  Standardize standardize = Standardize::automatic;
  bool leave_out_wild_rows = true;  // otherwise they are only reported
  // Whether a stretched feature is measured without its far values. That suits a loss, in which a
  // far row on the right side of the boundary counts for nothing.
  bool by_bulk = false;
};

struct SurveyResult : FeatureScales {
  bool used_labels = false;  // otherwise it holds for any labels
};

CENTRODA_EXPORT SurveyResult checked_survey(const MatrixView& x, const Target& target,
                                            SurveyOptions options, const Execution& execution);

}  // namespace centroda::detail
