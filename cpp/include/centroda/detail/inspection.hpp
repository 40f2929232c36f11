#pragma once

// What add_rows notices of a batch, without adding it. This may change in any release.

#include "centroda/lfda.hpp"

namespace centroda::detail::lfda {

// Sets the summary's wild_rows and mixed_units. The label of a row of weight 0 is not read.
CENTRODA_EXPORT void inspect_batch(const MatrixView& x, const std::int32_t* labels,
                                   const double* weights, const Execution& execution,
                                   LfdaSummary& summary);

}  // namespace centroda::detail::lfda
