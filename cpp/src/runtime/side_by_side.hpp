#pragma once

// Many independent fits. Small ones go to the threads whole, each on an account of its own. Large
// ones take turns, and share the threads within each pass.

#include <functional>
#include <vector>

#include "runtime/workers.hpp"

namespace centroda::detail {

constexpr Index kMostProductsOfSmallFits = 1 << 24;  // in one pass

struct Cost {
  double work = 1;       // in any unit, for the progress
  bool is_small = true;  // it takes a fraction of a second, within Budget::for_small_fit
};

// Whether fits with this many products in a pass, and a copy of this size, are small.
bool are_small(Index products, Index copy_bytes, Index memory_budget);

// Runs body(task, worker, execution) for each task, with worker < Workers(execution).count(). What
// a task is given to run with does not depend on the threads, but for their number.
void run_side_by_side(Index n_tasks, const std::function<Cost(Index)>& cost_of,
                      const Execution& execution,
                      const std::function<void(Index, int, const Execution&)>& body);

// The same execution, less the memory of a copy. As in Budget::hold, no more is charged than the
// use is offered.
inline Execution beside_copy(Execution execution, Index bytes) {
  execution.memory_budget -= std::min(bytes, Budget(execution.memory_budget).offer(Use::copy));
  return execution;
}

}  // namespace centroda::detail
