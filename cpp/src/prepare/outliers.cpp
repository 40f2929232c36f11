#include "prepare/outliers.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/cells.hpp"
#include "thresholds.hpp"

namespace centroda::detail {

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
  for (const Bulk& own : spreads.stretched) units[own.feature] = own.reach;
  for (std::size_t j = 0; j < units.size(); ++j) units[j] *= bulk.scale[j];
  units.erase(std::remove(units.begin(), units.end(), 0.0), units.end());
  if (units.empty()) return std::nullopt;
  const double typical =
      std::max(median_squared_length(sample, bulk.mean, bulk.scale), std::pow(median_of(units), 2));
  if (!((1 - threshold::kOutliersShare) * total > typical)) return std::nullopt;
  return Fence{std::move(bulk.mean), std::move(bulk.scale),
               std::pow(threshold::kOutlierDistance, 2) * typical};
}

void Outside::merge(const Outside& other, Index first_row) {
  class_rows.resize(other.class_rows.size());
  for (std::size_t c = 0; c < class_rows.size(); ++c) class_rows[c] += other.class_rows[c];
  length += other.length;
  length_of_all += other.length_of_all;
  if (other.longest <= longest) return;
  longest = other.longest;
  farthest = other.farthest;
  farthest.row += first_row;
}

Outside rows_outside(const MatrixView& x, const Target& target, const Fence& fence,
                     const std::vector<double>& lengths) {
  Outside outside;
  outside.class_rows.resize(target.n_classes);
  for (Index row = 0; row < x.n_rows; ++row) {
    const double weight = weight_of(target.weights, row);
    if (weight == 0) continue;
    outside.length_of_all += weight * lengths[row];
    if (lengths[row] <= fence.limit) continue;
    outside.class_rows[target.labels[row]] += 1;
    outside.length += weight * lengths[row];
    if (lengths[row] <= outside.longest) continue;
    outside.longest = lengths[row];
    outside.farthest.row = row;
  }
  if (outside.longest == 0) return outside;
  double most = -1;
  Cells(x).read(outside.farthest.row).for_each([&](Index j, double value) {
    const double distance = std::abs(value - fence.centre[j]) * fence.scale[j];
    if (distance <= most) return;
    most = distance;
    outside.farthest.feature = j;
    outside.farthest.value = value;
  });
  return outside;
}

std::optional<WildRows> judge(const Outside& outside, const std::vector<double>& class_rows) {
  if (!(outside.length > threshold::kOutliersShare * outside.length_of_all)) return std::nullopt;
  double count = 0, n_rows = 0, largest_share = 0;
  bool only_whole_classes = true;  // then being far out is what tells those classes apart
  for (std::size_t c = 0; c < class_rows.size(); ++c) {
    const double share = outside.class_rows[c] / class_rows[c];
    count += outside.class_rows[c];
    n_rows += class_rows[c];
    largest_share = std::max(largest_share, share);
    only_whole_classes &= share == 0 || share >= threshold::kWholeClass;
  }
  if (only_whole_classes && count < threshold::kWholeClass * n_rows) return std::nullopt;
  WildRows outliers = outside.farthest;
  outliers.count = static_cast<Index>(count);
  outliers.left_out = count <= std::max(1.0, threshold::kFewOutliers * n_rows) &&
                      largest_share <= threshold::kFewOutliersOfAClass;
  return outliers;
}

}  // namespace centroda::detail
