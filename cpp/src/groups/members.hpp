#pragma once

#include "centroda/detail/groups.hpp"
#include "prepare/labels.hpp"

namespace centroda::detail {

// The rows of each group, rising.
class Members {
 public:
  Members(const MatrixView& x, Groups groups) {
    centroda::check(x);
    const Indices all{groups.of_rows, x.n_rows};
    const auto is_outside = [&](std::int32_t group) { return group < -1 || group >= groups.count; };
    if (std::any_of(all.begin(), all.end(), is_outside))
      refuse("The rows' groups must be from -1 to ", groups.count - 1, ".");
    partition_ = partition_by_class(groups.count, all);
  }

  Indices operator[](Index group) const {
    const Index first = partition_.starts[group];
    return {partition_.rows.data() + first, partition_.starts[group + 1] - first};
  }

 private:
  Partition partition_;
};

}  // namespace centroda::detail
