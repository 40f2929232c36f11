#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

#include "centroda/execution.hpp"
#include "centroda/matrix_view.hpp"
#include "runtime/budget.hpp"
#include "runtime/team.hpp"

namespace centroda::detail {

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

struct Interval {
  Index begin, end;
  Index size() const { return end - begin; }
};

// The part of [0, n) that a task takes.
inline Interval share(Index task, Index step, Index n) {
  return {task * step, std::min((task + 1) * step, n)};
}

// The threads, memory, progress and cancellation of one call into the library.
class Workers {
 public:
  // `work` is a rough count of the arithmetic in one parallel loop; a small one is not worth
  // waking threads for.
  explicit Workers(const Execution& execution, double work = 1e9);

  int count() const { return count_; }

  // Runs body(task, worker) for each task in [0, n_tasks), with worker < count(). Tasks start in
  // order, and should take milliseconds: the caller polls between its own. The first exception
  // stops the rest and is rethrown. Not to be nested.
  template <class Body>
  void parallel_for(Index n_tasks, const Body& body) {
    run(n_tasks, &body, [](const void* own, Index task, int worker) {
      (*static_cast<const Body*>(own))(task, worker);
    });
  }

  // The same, with body(part, worker) for the parts of [0, n) that are `step` long.
  template <class Body>
  void for_parts(Index n, Index step, Body body) {
    parallel_for(ceil_div(n, step),
                 [&](Index task, int worker) { body(share(task, step, n), worker); });
  }

  template <class T, class... Arguments>
  std::vector<T> one_each(const Arguments&... arguments) const {
    std::vector<T> all;
    all.reserve(count_);
    for (int worker = 0; worker < count_; ++worker) all.emplace_back(arguments...);
    return all;
  }

  // Tells the callback that this share of the work is done. Throws Cancelled if it says so.
  void report(double share);

  // Repeats the last report, if that was a while ago. For the calling thread only.
  void poll();

  Budget budget;

 private:
  // A std::function for each loop would allocate, and takes long to compile.
  void run(Index n_tasks, const void* body, void (*call)(const void*, Index, int));

  Execution execution_;
  int count_;
  Team team_;
  double share_ = 0;
  std::chrono::steady_clock::time_point last_report_ = std::chrono::steady_clock::now();
};

}  // namespace centroda::detail
