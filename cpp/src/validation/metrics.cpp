#include "validation/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace centroda::detail {

double accuracy(const Labels& truth, const Labels& predicted) {
  std::int64_t right = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) right += truth[i] == predicted[i];
  return static_cast<double>(right) / static_cast<double>(truth.size());
}

double balanced_accuracy(const Labels& truth, const Labels& predicted, int n_classes) {
  std::vector<double> rows(n_classes), right(n_classes);
  for (std::size_t i = 0; i < truth.size(); ++i)
    ++rows[truth[i]], right[truth[i]] += truth[i] == predicted[i];
  double recalls = 0, n_present = 0;
  for (int label = 0; label < n_classes; ++label) {
    if (rows[label] > 0) recalls += right[label] / rows[label], ++n_present;
  }
  return recalls / n_present;
}

double roc_auc(const Labels& truth, const std::vector<double>& decisions) {
  // Up to this many rows, comparing every pair without a branch is faster than sorting.
  constexpr std::size_t kFewRows = 128;
  std::vector<double> sides(truth.size());
  auto positives = sides.end(), next = sides.begin();
  for (std::size_t i = 0; i < truth.size(); ++i) *(truth[i] ? --positives : next++) = decisions[i];
  const auto n_pairs = (positives - sides.begin()) * (sides.end() - positives);
  if (n_pairs == 0) return std::numeric_limits<double>::quiet_NaN();

  const bool few = truth.size() <= kFewRows;
  if (!few) std::sort(sides.begin(), positives);
  std::int64_t halves = 0;
  std::for_each(positives, sides.end(), [&](double positive) {
    if (few) {
      std::for_each(sides.begin(), positives, [&](double negative) {
        halves += int{negative < positive} + int{negative <= positive};
      });
    } else {
      const auto [below, up_to] = std::equal_range(sides.begin(), positives, positive);
      halves += (below - sides.begin()) + (up_to - sides.begin());
    }
  });
  return static_cast<double>(halves) / static_cast<double>(2 * n_pairs);
}

double neg_log_loss(const std::vector<double>& probabilities) {
  constexpr double kLeast = std::numeric_limits<double>::epsilon();
  double sum = 0;
  for (const double p : probabilities) sum += std::log(std::clamp(p, kLeast, 1 - kLeast));
  return sum / static_cast<double>(probabilities.size());
}

}  // namespace centroda::detail
