#pragma once

#include <functional>

#include "centroda/incremental_proto.hpp"
#include "lfda/blas.hpp"
#include "lfda/rows.hpp"

namespace centroda::detail::lfda {

// The length of a mapped row. Refuses statistics that have no class, or whose sizes disagree.
Index width_of(const ClassStatistics& statistics);

// Refuses sizes that are not positive, or past the limits.
void check_sizes(const FeatureMapView& map);

// Calls body(range, block) for each run of the rows of X in turn, with a column in the block for
// each mapped row, and reports the progress. Refuses X unless it is dense, finite and fits the map.
void for_each_mapped_block(const FeatureMapView& map, const MatrixView& x,
                           const Execution& execution,
                           const std::function<void(Interval, Eigen::Map<Dense<double>>)>& body);

}  // namespace centroda::detail::lfda
