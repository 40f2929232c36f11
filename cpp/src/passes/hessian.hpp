#pragma once

#include "passes/batch_rows.hpp"

namespace centroda::detail {

// As Batch::hessian, for the problem whose outputs start at `first`.
std::vector<double> sum_hessian(const MatrixView& x, const Features& features,
                                const Scaling& scaling, const BatchRows<double>& batch_rows,
                                int first, int n_outputs, const Loss<double>& loss,
                                BySide<double> factors, Workers& workers);

}  // namespace centroda::detail
