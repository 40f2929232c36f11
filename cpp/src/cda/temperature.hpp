#pragma once

#include "data/rows.hpp"

namespace centroda::detail {

struct Calibration {
  double temperature = 1;
  double brier_score = 0;  // of the sample at that temperature, with classes weighted equally
};

// The T for which softmax(-loss / T) has the least cross-entropy, with classes weighted equally and
// Platt's target (n + 1) / (n + 2) for a true class of n rows.
Calibration fit_temperature(const LossSample& sample, const Census& census);

}  // namespace centroda::detail
