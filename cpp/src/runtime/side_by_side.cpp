#include "runtime/side_by_side.hpp"

#include <atomic>

namespace centroda::detail {

bool are_small(Index products, Index copy_bytes, Index memory_budget) {
  return products <= kMostProductsOfSmallFits &&
         copy_bytes <= Budget(Budget(memory_budget).for_small_fit()).offer(Use::columns);
}

void run_side_by_side(Index n_tasks, const std::function<Cost(Index)>& cost_of,
                      const Execution& execution,
                      const std::function<void(Index, int, const Execution&)>& body) {
  const Index n_threads = Workers(execution).count();
  const Execution alone{1, Budget(execution.memory_budget).for_small_fit(), {}};
  Execution outer = execution;
  outer.n_threads =
      static_cast<int>(std::min(n_threads, execution.memory_budget / alone.memory_budget));
  Workers workers(outer);

  double total = 0, done = 0;
  Index n_small = 0;
  for (Index task = 0; task < n_tasks; ++task) {
    const Cost cost = cost_of(task);
    total += cost.work, n_small += cost.is_small;
  }
  for (Index task = 0; n_small < n_tasks && task < n_tasks; ++task) {
    const Cost cost = cost_of(task);
    if (cost.is_small) continue;
    const auto report = [&](double share) {
      workers.report((done + share * cost.work) / total);
      return true;
    };
    report(0);
    body(task, 0, {execution.n_threads, execution.memory_budget, report});
    done += cost.work;
  }
  std::atomic<Index> n_started{0};
  workers.parallel_for(n_small > 0 ? n_tasks : 0, [&](Index task, int worker) {
    if (!cost_of(task).is_small) return;
    const double share = static_cast<double>(n_started++) / static_cast<double>(n_small);
    if (worker == 0) workers.report((done + share * (total - done)) / total);
    body(task, worker, alone);
  });
  workers.report(1);
}

}  // namespace centroda::detail
