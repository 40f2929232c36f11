#include "predictor/row_model.hpp"

#include <algorithm>
#include <numeric>

namespace centroda::detail {

void softmax(double* scores, Index count, double temperature) {
  const double largest = *std::max_element(scores, scores + count);
  for (Index k = 0; k < count; ++k) scores[k] = (scores[k] - largest) / temperature;
  simd::vector_kernels<double>().exp(scores, count);
  const double total = std::accumulate(scores, scores + count, 0.0);
  for (Index k = 0; k < count; ++k) scores[k] /= total;
}

std::int32_t first_largest(const double* scores, Index count) {
  return static_cast<std::int32_t>(std::max_element(scores, scores + count) - scores);
}

}  // namespace centroda::detail
