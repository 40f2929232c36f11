#include "lfda/proto_temperature.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lfda/blas.hpp"
#include "model/decoding.hpp"
#include "runtime/errors.hpp"
#include "simd/dispatch.hpp"

namespace centroda::detail::lfda {
namespace {

// They sum to 1, and each class that has rows gets an equal share.
Values<double> balanced_weights(const ScoredRows& rows) {
  std::vector<double> sizes(rows.n_classes());
  for (const std::int32_t label : rows.labels) ++sizes[label];
  Values<double> weights(rows.count());
  for (Index i = 0; i < rows.count(); ++i) weights[i] = 1 / sizes[rows.labels[i]];
  return weights / weights.sum();
}

// The share of positive margins is too coarse in a small episode, so it is blended with the share
// that a normal curve through the margins predicts. Half a row at chance, as in Jeffreys's prior,
// keeps it below 1, and it stays a standard error above chance, which it cannot be told from.
double likely_accuracy(const ScoredRows& rows, const Values<double>& weights) {
  constexpr double kNormalRows = 20, kChanceRows = 0.5;
  Values<double> margins(rows.count());
  for (Index i = 0; i < rows.count(); ++i) margins[i] = rows.margin(i);
  const double n = 1 / weights.square().sum(), chance = 1 / static_cast<double>(rows.n_classes());
  const double counted = (weights * (margins > 0).cast<double>()).sum();

  margins /= std::max(margins.abs().maxCoeff(), std::numeric_limits<double>::min());
  const double mean = (weights * margins).sum();
  const double variance = (weights * (margins - mean).square()).sum() * (n + 1) / (n - 1);
  const double normal = variance > 0 ? std::erfc(-mean / std::sqrt(2 * variance)) / 2 : counted;
  const double blend =
      (n * counted + kNormalRows * normal + kChanceRows * chance) / (n + kNormalRows + kChanceRows);
  return std::max(blend, chance + (1 - chance) / std::sqrt(n + 1));
}

// The median of the rows' gaps between their best two scores, of those that have one; or 0.
double typical_gap(const Dense<double>& deficits) {
  std::vector<double> gaps;
  for (const auto& row : deficits.colwise()) {
    const double gap = (row.array() < 0).select(-row.array(), HUGE_VAL).minCoeff();
    if (std::isfinite(gap)) gaps.push_back(gap);
  }
  if (gaps.empty()) return 0;
  const auto middle = gaps.begin() + static_cast<Index>(gaps.size() / 2);
  std::nth_element(gaps.begin(), middle, gaps.end());
  return *middle;
}

struct Confidence {
  double mean = 0;
  double slope = 0;  // against the logarithm of the sharpness
};

// `deficits` are scores less their row's best, and are multiplied by the sharpness.
Confidence confidence_at(double sharpness, const Dense<double>& deficits,
                         const Values<double>& weights) {
  Dense<double> odds = deficits * sharpness;
  simd::vector_kernels<double>().exp(odds.data(), odds.size());
  Confidence confidence;
  for (Index i = 0; i < odds.cols(); ++i) {
    const double best = 1 / odds.col(i).sum();
    confidence.mean += weights[i] * best;
    confidence.slope -= weights[i] * best * best * sharpness * odds.col(i).dot(deficits.col(i));
  }
  return confidence;
}

double usable(double temperature) { return std::isnormal(temperature) ? temperature : 1; }

}  // namespace

double ScoredRows::margin(Index row) const {
  const Index width = n_classes();
  double rival = std::numeric_limits<double>::lowest();
  for (Index c = 0; c < width; ++c) {
    if (c != labels[row]) rival = std::max(rival, scores[row * width + c]);
  }
  return scores[row * width + labels[row]] - rival;
}

double ScoredRows::mean_margin() const {
  double sum = 0;
  for (Index i = 0; i < count(); ++i) sum += margin(i);
  return sum / static_cast<double>(count());
}

// Confidence rises with the sharpness, so Newton's steps in its logarithm are kept in a bracket.
double fit_temperature(const ScoredRows& held_out) {
  constexpr int kMostSteps = 60;
  constexpr double kReach = 16, kLongestStep = 2, kTolerance = 1e-6;
  Dense<double> deficits = Eigen::Map<const Dense<double>>(held_out.scores.data(),
                                                           held_out.n_classes(), held_out.count());
  for (auto row : deficits.colwise()) row.array() -= row.maxCoeff();
  const double unit = typical_gap(deficits);
  if (unit == 0) return 1;
  deficits /= unit;

  const Values<double> weights = balanced_weights(held_out);
  const double accuracy = likely_accuracy(held_out, weights);
  double low = -kReach, high = kReach, at = 1;
  for (int i = 0; i < kMostSteps; ++i) {
    const Confidence confidence = confidence_at(std::exp(at), deficits, weights);
    (confidence.mean < accuracy ? low : high) = at;
    const double step = (accuracy - confidence.mean) / confidence.slope;
    at += std::clamp(step, -kLongestStep, kLongestStep);
    if (std::abs(step) < kTolerance) break;
    if (!(at > low && at < high)) at = (low + high) / 2;
  }
  return usable(unit * std::exp(-at));
}

// Where it can be fitted, the temperature is 0.1 to 0.3 of the separation for classes that are
// easy to tell apart. Two or three rows may differ by noise alone, so they get a higher one.
double one_shot_temperature(double separation, Index n_classes) {
  constexpr double kShare = 0.15;
  return usable(std::max(separation, 0.0) * (kShare + std::pow(n_classes - 1, -2)));
}

std::vector<double> softmax_rows(std::vector<double> scores, Index n_classes, double temperature) {
  if (!(temperature > 0 && std::isfinite(temperature))) {
    refuse("The model's temperature is ", temperature, ", but must be a positive number.");
  }
  for (double* row = scores.data(); row != scores.data() + scores.size(); row += n_classes) {
    const std::int32_t best = first_largest(row, n_classes);
    softmax(row, n_classes, temperature);
    const std::int32_t first = first_largest(row, n_classes);
    if (first != best) row[best] = std::nextafter(row[first], 1.0);
  }
  return scores;
}

}  // namespace centroda::detail::lfda
