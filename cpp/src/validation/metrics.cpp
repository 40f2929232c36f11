#include "validation/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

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

double roc_auc_ovr(const Labels& truth, const std::vector<double>& probabilities, bool weighted) {
  const std::size_t n_rows = truth.size(), n_classes = probabilities.size() / n_rows;
  Labels sides(n_rows);
  std::vector<double> own(n_rows);
  double sum = 0, total = 0;
  for (std::size_t label = n_classes == 2 ? 1 : 0; label < n_classes; ++label) {
    for (std::size_t i = 0; i < n_rows; ++i) {
      sides[i] = truth[i] == static_cast<std::int32_t>(label);
      own[i] = probabilities[i * n_classes + label];
    }
    const double weight = weighted ? std::accumulate(sides.begin(), sides.end(), 0.0) : 1;
    sum += weight * roc_auc(sides, own), total += weight;
  }
  return sum / total;
}

double roc_auc_ovo(const Labels& truth, const std::vector<double>& probabilities, bool weighted) {
  const auto n_classes = static_cast<int>(probabilities.size() / truth.size());
  if (n_classes == 2) return roc_auc_ovr(truth, probabilities, weighted);
  std::vector<std::vector<std::size_t>> rows(n_classes);
  for (std::size_t i = 0; i < truth.size(); ++i) rows[truth[i]].push_back(i);
  Labels sides;
  std::vector<double> own;
  double sum = 0, total = 0;
  for (int label = 0; label < n_classes; ++label) {
    for (int rival = 0; rival < n_classes; ++rival) {
      if (rival == label) continue;
      sides.clear(), own.clear();
      for (const int side : {label, rival}) {
        sides.resize(sides.size() + rows[side].size(), side == label);
        for (const std::size_t i : rows[side]) own.push_back(probabilities[i * n_classes + label]);
      }
      const double weight = weighted ? static_cast<double>(sides.size()) : 1;
      sum += weight * roc_auc(sides, own), total += weight;
    }
  }
  return sum / total;
}

double neg_log_loss(const std::vector<double>& probabilities) {
  constexpr double kLeast = std::numeric_limits<double>::epsilon();
  double sum = 0;
  for (const double p : probabilities) sum += std::log(std::clamp(p, kLeast, 1 - kLeast));
  return sum / static_cast<double>(probabilities.size());
}

}  // namespace centroda::detail
