#include "proximal/bfgs_matrix.hpp"

#include <cmath>
#include <utility>

#include "simd/dispatch.hpp"

namespace centroda::detail {

BfgsMatrix::BfgsMatrix(Vector shape, const std::vector<SecantPair>& pairs)
    : diagonal_(std::move(shape)), roots_(diagonal_.size(), 2 * pairs.size()) {
  if (pairs.empty()) return;
  const auto& [step, change] = pairs.back();
  // The geometric mean of the two scales of Barzilai and Borwein.
  diagonal_ *= std::sqrt((change.array().square() / diagonal_.array()).sum() /
                         (step.array().square() * diagonal_.array()).sum());
  Vector foreseen;
  for (const SecantPair& pair : pairs) {
    multiply(pair.step, foreseen);
    const double before = pair.step.dot(foreseen), after = pair.step.dot(pair.change);
    if (!(before > 0 && after > 0)) continue;
    roots_.col(n_roots_++) = pair.change / std::sqrt(after);
    roots_.col(n_roots_++) = foreseen / std::sqrt(before);
  }
}

void BfgsMatrix::multiply(const Vector& v, Vector& product) const {
  const auto& loops = simd::vector_kernels<double>();
  product = diagonal_.cwiseProduct(v);
  for (Index i = 0; i < n_roots_; ++i) {
    const double* root = roots_.col(i).data();
    const double along = loops.dot(root, v.data(), v.size());
    loops.add(i % 2 == 0 ? along : -along, root, v.size(), product.data());
  }
}

}  // namespace centroda::detail
