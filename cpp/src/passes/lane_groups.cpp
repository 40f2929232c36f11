#include "passes/lane_groups.hpp"

#include <algorithm>
#include <array>

namespace centroda::detail {

// The 16 pairs between two sets of 4 classes need the rows of only 8 classes, so problems are
// sorted into such squares, and a square starts a new lane group unless all of it fits.
template <class Real>
std::vector<LaneGroup> form_lane_groups(const BatchRows<Real>& batch_rows, const Active& active,
                                        int lanes) {
  std::vector<std::array<int, 5>> keys;
  keys.reserve(active.size());
  for (const int problem : active) {
    const int a = batch_rows.links[problem].front().first,
              b = batch_rows.links[problem].back().first;
    keys.push_back({a / 4, b / 4, a, b, problem});
  }
  std::sort(keys.begin(), keys.end());

  std::vector<LaneGroup> lane_groups;
  const auto has_room = [&](Index count) {
    return !lane_groups.empty() &&
           static_cast<Index>(lane_groups.back().problems.size()) + count <= lanes;
  };
  for (auto key = keys.begin(); key != keys.end();) {
    const auto end = std::find_if(key, keys.end(), [square = *key](const auto& other) {
      return other[0] != square[0] || other[1] != square[1];
    });
    if (!has_room(end - key)) lane_groups.emplace_back();
    for (; key != end; ++key) {
      if (!has_room(1)) lane_groups.emplace_back();
      LaneGroup& lane_group = lane_groups.back();
      for (const auto& [group, placement] : batch_rows.links[key->back()]) {
        lane_group.uses.push_back({group, static_cast<int>(lane_group.problems.size()), placement});
      }
      lane_group.problems.push_back(key->back());
    }
  }
  for (LaneGroup& lane_group : lane_groups) {
    std::stable_sort(lane_group.uses.begin(), lane_group.uses.end(),
                     [](const auto& a, const auto& b) { return a.group < b.group; });
    int previous = -1;
    for (const LaneGroup::Use& use : lane_group.uses) {
      if (use.group != previous) lane_group.n_rows += batch_rows.groups[use.group].n_rows;
      previous = use.group;
    }
  }
  return lane_groups;
}

template std::vector<LaneGroup> form_lane_groups(const BatchRows<float>&, const Active&, int);
template std::vector<LaneGroup> form_lane_groups(const BatchRows<double>&, const Active&, int);

}  // namespace centroda::detail
