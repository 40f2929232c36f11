#pragma once

// A group's logistic regression, with its penalty centred on the pooled model.

#include "centroda/detail/groups.hpp"

namespace centroda::detail {

// x holds only the group's rows, and the target is theirs.
LinearFit fit_centred(const MatrixView& x, const Target& target, const LogisticOptions& options,
                      const Pooling& pooling, const Execution& execution);

}  // namespace centroda::detail
