#pragma once

#include "centroda/lfda.hpp"
#include "lfda/blas.hpp"
#include "lfda/classes.hpp"
#include "lfda/rows.hpp"

namespace centroda::detail {

// The two sides of S_b v = λ B v, as lower triangles.
struct Pencil {
  Dense<double> between;  // S_b; empty unless it was asked for
  Dense<double> metric;   // B = I + S_w / ρ
};

// The rows are centred, and their mean squared length is 1 or 0.
struct ScatterInput {
  const Rows& rows;
  const Classes& classes;
  const Dense<double>& means;
  ScatterOptions options;
  bool needs_between;
};

Pencil measure_scatter(const ScatterInput& input, const Lapack& lapack, Workers& workers);

}  // namespace centroda::detail
