#pragma once

// From the classes' losses to their probabilities. centroda/cda_model.hpp gives the formula.

#include "data/rows.hpp"

namespace centroda::detail {

struct Link {
  double temperature = 1, tail = 0;
  std::vector<double> lean;
};

// The link with the least cross-entropy on the sample, with classes weighted equally. Two classes
// have no tail, so that their decision function stays linear.
Link fit_link(const LossSample& sample, const Census& census);

struct BrierScores {
  double balanced = 0, plain = 0;  // with the classes weighted equally, and by their shares
};

// Of the sample's probabilities under equal priors, at its best temperature.
BrierScores brier_scores(const LossSample& sample, const Census& census);

}  // namespace centroda::detail
