#pragma once

namespace centroda::simd {
namespace {

// (F⁺ + F⁻ + AC) / 3 from the weights of the true positives and negatives, for doubles or vectors
// of them. Each unit keeps its own copy.
template <class T>
inline T performance_score(T tp, T tn, double positives, double negatives) {
  constexpr double kTiny = 1e-300;  // makes 0 / 0 into 0
  const T half_errors = ((positives - tp) + (negatives - tn)) * 0.5;
  const T f_positive = tp / (tp + half_errors), f_negative = tn / (tn + half_errors);
  const T ac = 2.0 * tp * tn / (tp * negatives + tn * positives + kTiny);
  return (f_positive + f_negative + ac) / 3.0;
}

}  // namespace
}  // namespace centroda::simd
