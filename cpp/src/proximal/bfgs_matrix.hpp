#pragma once

#include <vector>

#include "matrix/arrays.hpp"

namespace centroda::detail {

// A step, and the change in the loss's gradient over it.
struct SecantPair {
  Vector step, change;
};

// The limited-memory BFGS estimate of a Hessian itself, as a diagonal plus and minus one square for
// each pair (Nocedal and Wright, Numerical Optimization, procedure 7.6).
class BfgsMatrix {
 public:
  // The diagonal has this shape, at the scale that fits the last pair.
  BfgsMatrix(Vector shape, const std::vector<SecantPair>& pairs);

  const Vector& diagonal() const { return diagonal_; }
  void multiply(const Vector& v, Vector& product) const;

 private:
  Vector diagonal_;
  Eigen::MatrixXd roots_;  // in turn, of a square that is added and of one that is taken away
  Index n_roots_ = 0;
};

}  // namespace centroda::detail
