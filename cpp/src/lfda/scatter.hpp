#pragma once

#include "centroda/lfda.hpp"
#include "lfda/blas.hpp"
#include "lfda/classes.hpp"
#include "lfda/rows.hpp"

namespace centroda::detail::lfda {

// The two sides of S_b v = λ B v, as lower triangles.
struct Pencil {
  Dense<double> between;  // S_b; empty unless it was asked for
  Dense<double> metric;   // B = I + S_w / ρ
  double rho = 0;
  // With these f, in the order of the classes, A_ij = exp(-d² f_i f_j). Empty if A is uniform.
  Values<double> inverse_scales;
};

// The rows are centred, and their mean squared length is 1 or 0.
struct ScatterInput {
  const Rows& rows;
  const Classes& classes;
  const Dense<double>& means;
  ScatterOptions options;
  bool needs_between;
};

void check_shrinkage(double shrinkage);

// ρ, for rows whose mean squared length is 1. `freedom` is the rows less the classes.
double rho_of(double shrinkage, double within_trace, double freedom);

// A shrinkage that suits data of this size. It is near 1, and falls once there are many rows for
// each feature. It rises with many classes of few rows: their means are then noisy, and a strong
// metric would stretch the directions that hold nothing but that noise.
double automatic_shrinkage(double freedom, Index n_classes, Index n_features);

Pencil measure_scatter(const ScatterInput& input, const Lapack& lapack, Workers& workers);

}  // namespace centroda::detail::lfda
