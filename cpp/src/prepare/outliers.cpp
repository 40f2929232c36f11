#include "prepare/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "matrix/arrays.hpp"
#include "matrix/cells.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

// Whether these rows' labels are evidence. Each label is guessed from the classes' shares, and
// again from those and the labels before it. The second way must have half the surprise, which
// makes the rows mostly of one class, and must gain more than chance would (Dawid, 1984).
bool labels_agree(const std::vector<std::size_t>& group, const std::vector<std::int32_t>& labels,
                  const std::vector<double>& class_rows, double n_rows) {
  std::map<std::int32_t, double> seen;
  double by_shares = 0, by_group = 0, count = 0;
  for (const std::size_t at : group) {
    const double share = class_rows[labels[at]] / n_rows;
    by_shares -= std::log(share);
    by_group -= std::log((seen[labels[at]]++ + share) / ++count);
  }
  return by_shares - by_group > std::max(by_group, threshold::kSurprise);
}

}  // namespace

std::optional<Fence> draw_fence(const Spreads& spreads, const RowSample& sample,
                                Standardize standardize) {
  if (sample.n_rows() < threshold::kLeastForMedian) return std::nullopt;
  Scaling bulk = choose_scaling(spreads.of_bulk(), standardize);
  double total = 0;
  for (std::size_t j = 0; j < bulk.scale.size(); ++j) {
    total += std::pow(bulk.scale[j], 2) * spreads.variance[j] +
             std::pow(bulk.scale[j] * (spreads.mean[j] - bulk.mean[j]), 2);
  }
  // Where most rows are empty or alike, one ordinary value must not put a row outside.
  std::vector<double> units = spreads.units;
  for (const Bulk& own : spreads.stretched) units[own.feature] = own.unit;
  for (std::size_t j = 0; j < units.size(); ++j) units[j] *= bulk.scale[j];
  units.erase(std::remove(units.begin(), units.end(), 0.0), units.end());
  if (units.empty()) return std::nullopt;
  const double typical =
      std::max(median_squared_length(sample, bulk.mean, bulk.scale), std::pow(median_of(units), 2));
  if (!(total > 2 * typical)) return std::nullopt;
  for (double& scale : bulk.scale) scale /= std::sqrt(typical);
  return Fence{std::move(bulk.mean), std::move(bulk.scale)};
}

std::vector<double> sum_octaves(const std::vector<double>& lengths, const double* weights) {
  std::vector<double> octaves;
  for (Index row = 0; row < static_cast<Index>(lengths.size()); ++row) {
    const double weight = weight_of(weights, row), length = std::min(1e300, lengths[row]);
    if (weight == 0) continue;
    const std::size_t octave = length < 2 ? 0 : std::ilogb(length);
    if (octave >= octaves.size()) octaves.resize(octave + 1);
    octaves[octave] += weight * length;
  }
  return octaves;
}

// Lengths are squares, and an octave's rows are taken to be at its middle.
std::optional<double> find_gap(const std::vector<double>& octaves) {
  const double total = as_array(octaves).sum();
  double within = 0;
  for (int octave = 0, last = 0; octave < static_cast<int>(octaves.size()); ++octave) {
    if (octaves[octave] == 0) continue;
    if (2 * within >= total) break;
    if (std::exp2((octave - last) / 2.0) >= threshold::kGap &&
        std::exp2((octave + 0.5) / 2) >= threshold::kOutlierDistance) {
      return std::exp2(octave);
    }
    within += octaves[last = octave];
  }
  return std::nullopt;
}

void FarRows::merge(const FarRows& more, Index first_row) {
  for (const FarRow& far : more.rows) rows.emplace_back(far).row += first_row;
  labels.resize(more.labels.size());
  for (std::size_t slot = 0; slot < labels.size(); ++slot) append(labels[slot], more.labels[slot]);
}

FarRows list_far_rows(const MatrixView& x, const std::vector<const Target*>& targets,
                      const Fence& fence, const std::vector<double>& lengths, double limit) {
  FarRows found{{}, std::vector<std::vector<std::int32_t>>(targets.size())};
  Cells cells(x);
  for (Index row = 0; row < x.n_rows; ++row) {
    if (lengths[row] < limit || weight_of(targets[0]->weights, row) == 0) continue;
    FarRow& far = found.rows.emplace_back(FarRow{row, lengths[row]});
    double most = -1;
    cells.read(row).for_each([&](Index j, double value) {
      const double distance = std::abs(value - fence.centre[j]) * fence.scale[j];
      if (distance <= most) return;
      most = distance;
      far = {row, far.length, value, static_cast<std::int32_t>(j), value > fence.centre[j]};
    });
    for (std::size_t slot = 0; slot < targets.size(); ++slot)
      found.labels[slot].push_back(targets[slot]->labels[row]);
  }
  return found;
}

// Rows that are far in one direction share a cause, so they are judged together, and then the rest.
std::optional<WildRows> judge(const std::vector<FarRow>& rows,
                              const std::vector<std::int32_t>& labels,
                              const std::vector<double>& class_rows) {
  const double n_rows = as_array(class_rows).sum();
  std::map<std::pair<std::int32_t, bool>, std::vector<std::size_t>> by_direction;
  for (std::size_t at = 0; at < rows.size(); ++at)
    by_direction[{rows[at].feature, rows[at].is_above}].push_back(at);
  std::vector<std::size_t> rest;
  for (const auto& [direction, group] : by_direction) {
    if (!labels_agree(group, labels, class_rows, n_rows)) append(rest, group);
  }
  if (rest.empty() || labels_agree(rest, labels, class_rows, n_rows)) return std::nullopt;

  std::sort(rest.begin(), rest.end());
  const FarRow& farthest = rows[*std::max_element(
      rest.begin(), rest.end(), [&](auto a, auto b) { return rows[a].length < rows[b].length; })];
  WildRows outliers{static_cast<Index>(rest.size()), farthest.row, farthest.feature,
                    farthest.value};
  outliers.left_out =
      static_cast<double>(rest.size()) <= std::max(1.0, threshold::kFewOutliers * n_rows);
  std::vector<double> lost(class_rows.size());
  for (const std::size_t at : rest) {
    outliers.rows.push_back(rows[at].row);
    outliers.left_out &= 2 * ++lost[labels[at]] < class_rows[labels[at]];
  }
  return outliers;
}

}  // namespace centroda::detail
