#pragma once

#include "solver/rule.hpp"

namespace centroda::detail {

// The paper's method, which has no loss and no penalty.
Method distance_method(const CdaOptions& options, Scalar scalar);

}  // namespace centroda::detail
