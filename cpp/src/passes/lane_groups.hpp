#pragma once

#include <vector>

#include "passes/batch_rows.hpp"
#include "simd/kernels.hpp"

namespace centroda::detail {

constexpr Index kFeaturesAtOnce = 256;  // of a table, in the first-level cache

// Problems that share the lanes of one feature-major table in a sparse pass.
struct LaneGroup {
  struct Use {
    int group;
    int lane;
    Placement placement;
  };
  std::vector<int> problems;  // by lane
  std::vector<Use> uses;      // by group
  Index n_rows = 0;           // in those groups

  int lanes() const { return lanes_for(static_cast<Index>(problems.size())); }
  static int lanes_for(Index n_problems) {
    return n_problems > 4 ? simd::kMostLanes : n_problems > 1 ? 4 : 1;
  }
};

// The lanes that a table over this many features can afford.
inline int most_lanes(Index n_features) {
  return n_features <= 1 << 20 ? simd::kMostLanes : n_features <= 1 << 22 ? 4 : 1;
}

// Divides the active problems so that each row is read by few lane groups.
template <class Real>
std::vector<LaneGroup> form_lane_groups(const BatchRows<Real>& batch_rows, const Active& active,
                                        int lanes);

}  // namespace centroda::detail
