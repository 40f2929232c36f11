#pragma once

#include <vector>

#include "lfda/analysis.hpp"
#include "lfda/proto_temperature.hpp"

namespace centroda::detail::lfda {

// The scores that mean prototypes in the metric B⁻¹ would give to some training rows, had each been
// left out. Nothing is fitted again. `solved` holds B's Cholesky factor, and `positions` rise
// through the order of the classes and name no class of one row.
ScoredRows leave_one_out(Analysis& analysis, const Pencil& solved,
                         const std::vector<Index>& positions, const Lapack& lapack);

}  // namespace centroda::detail::lfda
