#pragma once

#include "data/rows.hpp"

namespace centroda::detail {

// The sample's weights, scaled so that the classes in it weigh the same and all sum to 1.
std::vector<double> balanced_weights(const LossSample& sample, int n_classes);

struct Calibration {
  double temperature = 1;
  double log_loss = 0;
};

// The T for which softmax(-loss / T) has the least cross-entropy, with classes weighted equally and
// Platt's target (n + 1) / (n + 2) for a true class of n rows.
Calibration fit_temperature(const LossSample& sample, const Census& census);

}  // namespace centroda::detail
