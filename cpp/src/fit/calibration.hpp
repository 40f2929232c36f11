#pragma once

// From the classes' losses to their probabilities. centroda/cda_model.hpp gives the formula.

#include "prepare/labels.hpp"

namespace centroda::detail {

struct Calibration {
  double temperature = 1, tail = 0;
  std::vector<double> lean;
};

// The calibration with the least cross-entropy on the sample, with the classes weighted as the
// priors say. Two classes have no tail, so that their decision function stays linear.
Calibration calibrate(const LossSample& sample, const TargetStats& stats,
                      const std::vector<double>& priors);

// Of a sample under equal priors.
struct Errors {
  double brier = 0;  // at the best temperature, with the classes weighted equally
  double count = 0;  // of wrong predictions, with the classes weighted by their shares
};

Errors errors_of(const LossSample& sample, const TargetStats& stats);

}  // namespace centroda::detail
