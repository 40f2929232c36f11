#pragma once

// The loss log Σ_k exp(z_k) - z_label of a problem with an output z_k for each of its K classes.
//
// Both calls name a problem by its first output. With u_k = p_k + shift_k, a trial is
// z = q + step u. Each sum is over the rows, times their weights and their classes' factors.
//
//   evaluate takes  step, K shifts
//            gives  the loss, its first two derivatives by the step, the weight classed rightly,
//                   K sums of the residual [k is the label] - probability_k, and K of its variance
//   advance takes   step, K shifts, K sums at that trial, and which they are: 0 for the residual's,
//   or
//                   1 for its variance's. It leaves that quantity in r, less its mean.

#include <memory>

#include "passes/batch_rows.hpp"
#include "simd/kernels.hpp"

namespace centroda::detail {

template <class Real>
std::unique_ptr<Loss> make_softmax_loss(const BatchRows<Real>& batch_rows,
                                        const TargetSet& target_set,
                                        const std::vector<Problem>& problems, Workers& workers);

}  // namespace centroda::detail
