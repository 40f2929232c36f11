#include "prepare/folds.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "runtime/random.hpp"

namespace centroda::detail {

std::vector<std::int32_t> labels_in_use(const Target& target, Index n_rows) {
  std::vector<std::int32_t> labels(target.labels, target.labels + n_rows);
  if (target.weights == nullptr) return labels;
  for (Index row = 0; row < n_rows; ++row) labels[row] = target.weights[row] > 0 ? labels[row] : -1;
  return labels;
}

std::vector<std::int32_t> rank_by_length(const std::vector<std::int32_t>& labels,
                                         const std::vector<double>& lengths) {
  constexpr double kEqualLengths = 1e-10;  // the mean squared length is 1
  struct Row {
    double length;
    std::int32_t label, index;
  };
  std::vector<Row> rows;
  rows.reserve(labels.size());
  for (std::int32_t row = 0; row < static_cast<Index>(labels.size()); ++row) {
    if (labels[row] >= 0) rows.push_back({lengths[row], labels[row], row});
  }
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::tie(a.label, a.length) < std::tie(b.label, b.length);
  });

  std::vector<std::int32_t> ranks(labels.size(), -1);
  for (auto first = rows.begin(), end = first; first != rows.end(); first = end) {
    std::int32_t rank = 0;
    for (; end != rows.end() && end->label == first->label; ++end) {
      rank += end != first && end->length > end[-1].length + kEqualLengths;
      ranks[end->index] = rank;
    }
    if (rank == 0) std::for_each(first, end, [&](const Row& row) { ranks[row.index] = -1; });
  }
  return ranks;
}

std::vector<std::int32_t> rank_groups(const std::vector<std::int32_t>& labels, int n_classes,
                                      const std::int32_t* groups) {
  std::vector<std::set<std::int32_t>> of_class(n_classes);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] >= 0) of_class[labels[row]].insert(groups[row]);
  }
  std::stable_sort(of_class.begin(), of_class.end(),
                   [](const auto& a, const auto& b) { return a.size() < b.size(); });
  std::map<std::int32_t, std::int32_t> rank_of;
  for (const auto& own : of_class) {
    std::set<std::int32_t> ranks;
    for (const std::int32_t group : own) {
      const auto next = static_cast<std::int32_t>(rank_of.size());
      ranks.insert(rank_of.try_emplace(group, next).first->second);
    }
    // Neighbouring ranks are never in one fold.
    const auto still_trains = [&](std::int32_t rank) { return rank < 0 || ranks.count(rank + 1); };
    if (!own.empty() && std::none_of(ranks.begin(), ranks.end(), still_trains))
      rank_of[*own.begin()] = -1;
  }
  std::vector<std::int32_t> ranks(labels.size(), -1);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] >= 0) ranks[row] = rank_of[groups[row]];
  }
  return ranks;
}

Index most_ranks(const std::vector<std::int32_t>& ranks) {
  return ranks.empty() ? 0 : 1 + *std::max_element(ranks.begin(), ranks.end());
}

std::vector<std::int32_t> labels_of_part(const TargetRows& target, Index n_rows, Fold fold,
                                         bool inside_fold, std::uint32_t seed) {
  std::vector<std::int32_t> labels = labels_in_use(target, n_rows);
  if (!fold.exists()) return labels;
  for (Index row = 0; row < n_rows; ++row) {
    if (labels[row] < 0) continue;
    const std::int32_t rank = target.ranks[row];
    bool inside = false;
    if (rank >= 0 && target.ranks_are_groups) {
      inside = rank % fold.count == fold.index;
    } else if (rank >= 0) {
      // Every round of a class's deal starts at a random fold.
      Random round(
          seed, std::uint64_t{static_cast<std::uint32_t>(labels[row])} << 32 | rank / fold.count);
      inside = (rank + static_cast<Index>(round.uniform() * fold.count)) % fold.count == fold.index;
    }
    if (inside != inside_fold) labels[row] = -1;
  }
  return labels;
}

}  // namespace centroda::detail
