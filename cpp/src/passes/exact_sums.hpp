#pragma once

#include <cmath>

#include "loss/loss.hpp"

namespace centroda::detail {

// Rounds each side's weights to the last bit of its total, and returns the totals. Any of them then
// add up exactly in any order. The operating point needs that: its errors are differences of such
// sums, and beside a light side their rounding would exceed the margin of its bounds.
template <class Real>
BySide<double> round_for_exact_sums(Real* weights, Index n_negative, Index n) {
  BySide<double> totals{};
  for (const int side : {0, 1}) {
    Eigen::Map<Eigen::ArrayX<Real>> own(weights + side * n_negative,
                                        side == 0 ? n_negative : n - n_negative);
    int exponent = 0;
    std::frexp(own.template cast<double>().sum(), &exponent);
    const double rounder = std::ldexp(1.0, exponent);
    own = ((own.template cast<double>() + rounder) - rounder).template cast<Real>();
    totals[side] = own.template cast<double>().sum();
  }
  return totals;
}

}  // namespace centroda::detail
