#include "prepare/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "matrix/arrays.hpp"
#include "matrix/cells.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

using Places = std::vector<std::size_t>;

// A gap counts from the rows that are long enough to silence a typical one.
constexpr double kLeastLength = threshold::kUnitRatio * threshold::kUnitRatio;

std::map<std::pair<std::int32_t, bool>, Places> by_direction(const std::vector<FarRow>& rows) {
  std::map<std::pair<std::int32_t, bool>, Places> groups;
  for (std::size_t at = 0; at < rows.size(); ++at)
    groups[{rows[at].feature, rows[at].is_above}].push_back(at);
  return groups;
}

// Those of `some` beyond the first gap, if they hold most of the total.
Places beyond_gap(const FarRows& far, Places some) {
  const auto length = [&](std::size_t at) { return far.rows[at].length; };
  std::sort(some.begin(), some.end(), [&](auto a, auto b) { return length(a) < length(b); });
  double last = kLeastLength, beyond = 0;
  const auto first = std::find_if(some.begin(), some.end(), [&](std::size_t at) {
    return length(at) >= threshold::kGap * threshold::kGap * std::exchange(last, length(at));
  });
  some.erase(some.begin(), first);
  for (const std::size_t at : some) beyond += far.rows[at].weight * length(at);
  return beyond > far.total - beyond ? some : Places{};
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
  // Far rows hold most of the variance, and the others about that of a typical row.
  if (!(total - typical > typical)) return std::nullopt;
  for (double& scale : bulk.scale) scale /= std::sqrt(typical);
  return Fence{std::move(bulk.mean), std::move(bulk.scale)};
}

void FarRows::merge(const FarRows& more, Index first_row) {
  for (const FarRow& far : more.rows) rows.emplace_back(far).row += first_row;
  labels.resize(more.labels.size());
  for (std::size_t slot = 0; slot < labels.size(); ++slot) append(labels[slot], more.labels[slot]);
  total += more.total;
}

// Another feature's tail may fill the gap before a code, so each direction is also tried by itself.
// One row there says nothing, since long rows may each point their own way.
void FarRows::keep_beyond_gap() {
  Places all(rows.size());
  std::iota(all.begin(), all.end(), 0);
  Places kept = beyond_gap(*this, std::move(all));
  for (auto& [direction, members] : by_direction(rows)) {
    if (!kept.empty()) break;
    kept = beyond_gap(*this, std::move(members));
    if (kept.size() == 1) kept.clear();
  }
  std::sort(kept.begin(), kept.end());
  const auto compress = [&](auto& values) {
    for (std::size_t place = 0; place < kept.size(); ++place) values[place] = values[kept[place]];
    values.resize(kept.size());
  };
  compress(rows);
  std::for_each(labels.begin(), labels.end(), compress);
}

FarRows list_long_rows(const MatrixView& x, const std::vector<const Target*>& targets,
                       const Fence& fence, const std::vector<double>& lengths) {
  constexpr double kLongest = 1e200;  // so that sums stay finite
  FarRows found{{}, std::vector<std::vector<std::int32_t>>(targets.size())};
  Cells cells(x);
  for (Index row = 0; row < x.n_rows; ++row) {
    const double weight = weight_of(targets[0]->weights, row);
    const double length = std::min(kLongest, lengths[row]);
    found.total += weight * length;
    if (length < kLeastLength || weight == 0) continue;
    FarRow& far = found.rows.emplace_back(FarRow{row, length, weight});
    double most = -1;
    cells.read(row).for_each([&](Index j, double value) {
      const double distance = std::abs(value - fence.centre[j]) * fence.scale[j];
      if (distance <= most) return;
      most = distance;
      far = {row, length, weight, value, static_cast<std::int32_t>(j), value > fence.centre[j]};
    });
    for (std::size_t slot = 0; slot < targets.size(); ++slot)
      found.labels[slot].push_back(targets[slot]->labels[row]);
  }
  return found;
}

FarRowJudge::FarRowJudge(const std::vector<FarRow>& rows, const std::vector<std::int32_t>& labels,
                         std::vector<double> class_rows)
    : rows_(rows),
      labels_(labels),
      class_rows_(std::move(class_rows)),
      n_rows_(as_array(class_rows_).sum()) {
  for (auto& [direction, members] : by_direction(rows)) {
    Group group = group_of(std::move(members));
    if (group.evidence > threshold::kSurprise) {
      telling_.push_back(std::move(group));
    } else {
      append(outliers_, group.members);
    }
  }
  // Rows that are far in many features may have no direction in common, but still one class.
  const Group rest = group_of(outliers_);
  if (rest.agrees && rest.evidence > threshold::kSurprise) outliers_.clear();
}

// Each label is guessed from the classes' shares, and again from those and the labels before it
// (Dawid, 1984). The evidence is the surprise that this saves. Labels agree if it saves half.
FarRowJudge::Group FarRowJudge::group_of(Places members) const {
  std::map<std::int32_t, double> seen;
  double by_shares = 0, by_group = 0, count = 0;
  for (const std::size_t at : members) {
    const double share = class_rows_[labels_[at]] / n_rows_;
    by_shares -= std::log(share);
    by_group -= std::log((seen[labels_[at]]++ + share) / ++count);
  }
  return {std::move(members), by_shares - by_group, by_shares > 2 * by_group};
}

// Far rows set their feature's coefficient. That costs nothing if they agree, on the side where
// their class lies anyway. Otherwise it costs what the feature says of the others, which is χ² / 2.
void FarRowJudge::weigh(const Evidence& others, const Eigen::ArrayX<bool>& heard) {
  for (const Group& group : telling_) {
    const FarRow& first = rows_[group.members[0]];
    double side = 0;
    for (const std::size_t at : group.members) side += others.apart(labels_[at])[first.feature];
    if (group.agrees && (side > 0) == first.is_above && heard[first.feature]) continue;
    const double cost = (others.chi_square[first.feature] - others.freedom) / 2;
    if (cost > threshold::kBenefitOfTheDoubt * group.evidence) append(outliers_, group.members);
  }
}

std::optional<WildRows> FarRowJudge::outliers() const {
  if (outliers_.empty()) return std::nullopt;
  Places places = outliers_;
  std::sort(places.begin(), places.end());
  const auto is_shorter = [&](auto a, auto b) { return rows_[a].length < rows_[b].length; };
  const FarRow& farthest = rows_[*std::max_element(places.begin(), places.end(), is_shorter)];
  WildRows found{static_cast<Index>(places.size()), farthest.row, farthest.feature, farthest.value};
  found.left_out =
      static_cast<double>(places.size()) <= std::max(1.0, threshold::kFewOutliers * n_rows_);
  std::vector<double> lost(class_rows_.size()), left = class_rows_;
  for (const std::size_t at : places) {
    found.rows.push_back(rows_[at].row);
    found.left_out &= ++lost[labels_[at]] < --left[labels_[at]];
  }
  return found;
}

}  // namespace centroda::detail
