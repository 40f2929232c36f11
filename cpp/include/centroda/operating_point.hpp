#pragma once

#include <cstdint>

#include "centroda/export.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda {

struct OperatingPoint {
  double threshold = 0;  ///< Values above it are called positive.
  double score = 0;      ///< (F⁺ + F⁻ + AC) / 3 there.
};

/// The best cut between two distinct neighbouring values, at their midpoint; the middle one of
/// equally good cuts. If all values are equal, the threshold is that value. `positive` is 0 or 1
/// for each value, and `weights` may be null.
CENTRODA_EXPORT OperatingPoint operating_point(const double* values, const std::uint8_t* positive,
                                               const double* weights, Index n);

}  // namespace centroda
