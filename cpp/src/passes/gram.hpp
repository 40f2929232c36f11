#pragma once

#include <vector>

#include "prepare/scaling.hpp"
#include "runtime/workers.hpp"

namespace centroda::detail {

// The inner product of each pair of a dense matrix's normalised rows, summed in double. The result
// is symmetric, and the same for any number of threads.
std::vector<double> gram_matrix(const MatrixView& x, const Scaling& scaling, Workers& workers);

// The memory that it takes to make one.
Index gram_bytes(Index n_rows);

}  // namespace centroda::detail
