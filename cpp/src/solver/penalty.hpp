#pragma once

#include <algorithm>

#include "thresholds.hpp"

namespace centroda::detail {

// ⟨w, w⟩, ⟨w, d⟩ and ⟨d, d⟩, for the weights w and the direction d of a line.
struct LineProducts {
  double ww = 0, wd = 0, dd = 0;
};

// A function of the step, at one step.
struct Derivatives {
  double value = 0, slope = 0, curvature = 0;
};

// λ ‖w‖² / 2, beside a loss whose weights sum to 1. Biases have no penalty.
//
// Under a huge λ the optimum is the first direction shrunk by 1 / λ, and the objective moves by
// less than its rounding. So the problem is solved at a large one, and shrunk by the rest.
class L2Penalty {
 public:
  // λ is huge only beside `variance`, the total of the rows, which far ones make more than 1.
  L2Penalty(double lambda, double variance, bool in_floats)
      : lambda_(std::min(lambda, variance * (in_floats ? threshold::kLargestPenaltyOfFloats
                                                       : threshold::kLargestPenaltyOfDoubles))),
        shrink_(lambda_ < lambda ? std::max(lambda_ / lambda, threshold::kLeastShrink) : 1),
        surplus_(shrink_ > threshold::kLeastShrink ? 0 : (lambda * shrink_ - lambda_) * shrink_) {}

  // It curves by this much in every direction.
  double curvature() const { return lambda_; }
  double shrink() const { return shrink_; }
  double value(double ww) const { return lambda_ * ww / 2; }
  // What the shrunk model pays beyond that, where it cannot be shrunk as far as λ asks.
  double surplus(double ww) const { return ww > 0 ? surplus_ * ww / 2 : 0; }

  template <class Weights>
  auto gradient(const Weights& w) const {
    return lambda_ * w;
  }

  Derivatives along(const LineProducts& line, double step) const {
    return {value(line.ww + step * (2 * line.wd + step * line.dd)),
            lambda_ * (line.wd + step * line.dd), lambda_ * line.dd};
  }

 private:
  double lambda_, shrink_, surplus_;
};

}  // namespace centroda::detail
