#pragma once

#include "distributed/remote_batch.hpp"

namespace centroda::detail {

// The statistics of one target on the rows of many shards: what survey_features finds in one
// process.
TargetStats survey_shards(Outbox& outbox, const Cluster& cluster, Preparation preparation);

}  // namespace centroda::detail
