#pragma once

// feature_scales, with all that Python's estimators need. This may change in any release.

#include "centroda/cda.hpp"

namespace centroda::detail {

struct SurveyOptions {
  Standardize standardize = Standardize::automatic;
  bool leave_out_wild_rows = true;  // otherwise they are only reported
  // A feature that a few far values stretch gets the unit of the other values, but its deviation
  // may be at most this many units. A linear model carries on beyond those values, whereas a kernel
  // or a distance would find no neighbour out there.
  double most_stretch = 1;

  bool is_linear() const { return most_stretch > 1; }
};

struct SurveyResult : FeatureScales {
  bool used_labels = false;  // otherwise it holds for any labels
};

CENTRODA_EXPORT SurveyResult checked_survey(const MatrixView& x, const Target& target,
                                            SurveyOptions options, const Execution& execution);

}  // namespace centroda::detail
