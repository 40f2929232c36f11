#pragma once

#include <vector>

#include "prepare/scaling.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// The inner product of each pair of a dense matrix's normalised rows, summed in double. The result
// is symmetric, and the same for any number of threads.
std::vector<double> gram_matrix(const MatrixView& x, const Scaling& scaling, Workers& workers);

// Whether most rows have a direction of their own. Where a far row or a long feature rules them
// all, a combination of rows cancels, and floats cannot form the one that the Gram matrix
// describes.
bool is_well_spread(const std::vector<double>& gram, Index n_rows);

// The memory that it takes to make one.
Index gram_bytes(Index n_rows);

}  // namespace centroda::detail
