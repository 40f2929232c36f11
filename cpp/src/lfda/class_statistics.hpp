#pragma once

#include "centroda/incremental_proto.hpp"

namespace centroda::detail::lfda {

// The length of a mean. Refuses statistics that have no class, or whose sizes disagree.
Index width_of(const ClassStatistics& statistics);

}  // namespace centroda::detail::lfda
