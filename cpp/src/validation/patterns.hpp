#pragma once

#include <vector>

#include "centroda/execution.hpp"
#include "centroda/matrix_view.hpp"

namespace centroda::detail {

// For each row w of `coef`, Cov(X) w: the covariance of each feature with that output's score. It
// is the activation pattern of Haufe et al. (2014), in the scale that MNE gives it. `counts` is
// null, or how often each row is taken.
std::vector<double> patterns_of(const MatrixView& coef, const MatrixView& x, const double* counts,
                                const Execution& execution);

}  // namespace centroda::detail
