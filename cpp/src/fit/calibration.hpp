#pragma once

// From the classes' losses to their probabilities. centroda/cda_model.hpp gives the formula.

#include "backend/backend.hpp"

namespace centroda::detail {

struct Link {
  double temperature = 1, tail = 0;
  std::vector<double> lean;
};

// The link with the least cross-entropy on the sample, with classes weighted equally. Two classes
// have no tail, so that their decision function stays linear.
Link fit_link(const LossSample& sample, const TargetStats& stats);

// Of a sample under equal priors.
struct Errors {
  double brier = 0;  // at the best temperature, with the classes weighted equally
  double rate = 0;   // of the predictions, with the classes weighted by their shares
};

Errors errors_of(const LossSample& sample, const TargetStats& stats);

}  // namespace centroda::detail
