#include "data/bundles.hpp"

#include <algorithm>
#include <array>

namespace centroda::detail {

// The 16 pairs between two sets of 4 classes need the rows of only 8 classes, so problems are
// sorted into such squares, and a square starts a new bundle unless all of it fits.
template <class Real>
std::vector<Bundle> form_bundles(const Roster<Real>& roster, const Active& active, int lanes) {
  std::vector<std::array<int, 5>> keys;
  keys.reserve(active.size());
  for (const int problem : active) {
    const int a = roster.links[problem].front().first, b = roster.links[problem].back().first;
    keys.push_back({a / 4, b / 4, a, b, problem});
  }
  std::sort(keys.begin(), keys.end());

  std::vector<Bundle> bundles;
  const auto has_room = [&](Index count) {
    return !bundles.empty() && static_cast<Index>(bundles.back().problems.size()) + count <= lanes;
  };
  for (auto key = keys.begin(); key != keys.end();) {
    const auto end = std::find_if(key, keys.end(), [square = *key](const auto& other) {
      return other[0] != square[0] || other[1] != square[1];
    });
    if (!has_room(end - key)) bundles.emplace_back();
    for (; key != end; ++key) {
      if (!has_room(1)) bundles.emplace_back();
      Bundle& bundle = bundles.back();
      for (const auto& [group, member] : roster.links[key->back()]) {
        bundle.uses.push_back({group, static_cast<int>(bundle.problems.size()), member});
      }
      bundle.problems.push_back(key->back());
    }
  }
  for (Bundle& bundle : bundles) {
    std::stable_sort(bundle.uses.begin(), bundle.uses.end(),
                     [](const auto& a, const auto& b) { return a.group < b.group; });
    int previous = -1;
    for (const Bundle::Use& use : bundle.uses) {
      if (use.group != previous) bundle.n_rows += roster.groups[use.group].n_rows;
      previous = use.group;
    }
  }
  return bundles;
}

template std::vector<Bundle> form_bundles(const Roster<float>&, const Active&, int);
template std::vector<Bundle> form_bundles(const Roster<double>&, const Active&, int);

}  // namespace centroda::detail
