#pragma once

#include "distributed/remote_batch.hpp"

namespace centroda::detail {

// The sweeps that the shards have opened. A sample is brought to this process and swept under
// `at_home`, so that its many steps need no exchange.
std::unique_ptr<SweptRows> remote_sweeps(Outbox& outbox, const Shape& shape,
                                         const TargetStats& stats, Route route,
                                         const Execution& at_home);

}  // namespace centroda::detail
