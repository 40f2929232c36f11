#pragma once

#include <vector>

#include "centroda/standardize.hpp"
#include "data/moments.hpp"

namespace centroda::detail {

// The standardised row is (x - mean) * scale.
struct Scaling {
  std::vector<double> mean;
  std::vector<double> scale;  // 1 / deviation, or 1; 0 where the feature is constant up to rounding
  double total_variance = 0;  // of the standardised features
  bool far_from_origin = false;  // some mean dwarfs its spread: subtract it before multiplying
};

// `scalar` is how X is stored, which says how much of a spread is only rounding.
Scaling choose_scaling(const Moments& moments, Standardize standardize, Scalar scalar);

}  // namespace centroda::detail
