#pragma once

#include "backend/sweeps.hpp"

namespace centroda::detail {

// One output's Hessian in the directions of the spectrum, as its Cholesky factor. The rows in doubt
// for an output vary quite unlike all rows: those for shoes have no sleeves.
class CurvatureBlock {
 public:
  // From the output's rows and their centre. `usual` is what the spectrum expects on the diagonal,
  // which stands in for the directions that so few rows miss.
  CurvatureBlock(const DoubtfulRows& rows, Index slot, const float* centre,
                 const Eigen::ArrayXf& usual, double lambda);
  CurvatureBlock() = default;

  // With the Hessian L Lᵀ, v = L⁻¹ v and v = L⁻ᵀ v.
  void solve_lower(float* v) const;
  void solve_upper(float* v) const;

 private:
  Index size_ = 0;
  std::vector<float> factor_;  // the lower triangle, row after row
};

}  // namespace centroda::detail
