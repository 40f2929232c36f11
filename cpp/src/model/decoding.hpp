#pragma once

// From one row's scores to its label or probabilities, for batches and the Predictor alike.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "simd/dispatch.hpp"

namespace centroda::detail {

// max(0, value), without a branch, which would be mispredicted half of the time.
inline double hinge(double value) { return (value + std::abs(value)) / 2; }

// What a class's excess loss, over the temperature, takes from its log odds.
inline double bent(double excess, double tail) {
  return tail > 0 ? std::log1p(tail * excess) / tail : excess;
}

inline std::int32_t first_largest(const double* scores, simd::Index count) {
  return static_cast<std::int32_t>(std::max_element(scores, scores + count) - scores);
}

// Replaces the scores by the softmax of scores / temperature. Unless it is to be exact, no odds
// are below e^-300.
inline void softmax(double* scores, simd::Index count, double temperature = 1, bool exact = false) {
  const double largest = *std::max_element(scores, scores + count);
  for (simd::Index k = 0; k < count; ++k) scores[k] = (scores[k] - largest) / temperature;
  for (simd::Index k = 0; exact && k < count; ++k) scores[k] = std::exp(scores[k]);
  if (!exact) simd::vector_kernels<double>().exp(scores, count);
  const double total = std::accumulate(scores, scores + count, 0.0);
  for (simd::Index k = 0; k < count; ++k) scores[k] /= total;
}

// In place. The one score of two classes becomes two probabilities.
inline void logistic_probabilities(double* scores, simd::Index count, bool multi_label,
                                   bool exact) {
  if (!multi_label && count > 1) return softmax(scores, count, 1, exact);
  if (!multi_label) scores[1] = scores[0], scores[0] = -scores[0], count = 2;
  for (simd::Index k = 0; k < count; ++k) scores[k] = 1 / (1 + std::exp(-scores[k]));
}

inline void logistic_labels(const double* scores, simd::Index count, bool multi_label,
                            std::int32_t* out) {
  if (!multi_label && count > 1) return void(*out = first_largest(scores, count));
  std::transform(scores, scores + count, out, [](double score) { return score > 0; });
}

}  // namespace centroda::detail
