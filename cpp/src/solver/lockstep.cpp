#include "solver/lockstep.hpp"

#include <algorithm>
#include <numeric>

namespace centroda::detail {

template <class Real>
void run_lockstep(const RuleContext<Real>& context, Rule& rule, int max_iter,
                  const std::function<void(double)>& report) {
  Batch<Real>& batch = context.batch;
  Directions directions(context.problems.size());
  Active active(context.problems.size());
  std::iota(active.begin(), active.end(), 0);
  const auto any_active = [&] {
    const auto stopped = [&](int problem) { return context.outcomes[problem].stopped; };
    active.erase(std::remove_if(active.begin(), active.end(), stopped), active.end());
    return !active.empty();
  };

  rule.start(active);
  for (double rotation = 0; any_active(); ++rotation) {
    const double to_come = 1 - rotation / (max_iter + 1.0);
    report(1 -
           to_come * static_cast<double>(active.size()) / static_cast<double>(directions.size()));
    batch.accumulate(active, directions);
    rule.choose_planes(active, directions);
    if (!any_active()) break;
    batch.project(active, directions);
    rule.rotate(active, directions);
  }
  rule.finish();
}

template void run_lockstep(const RuleContext<float>&, Rule&, int,
                           const std::function<void(double)>&);
template void run_lockstep(const RuleContext<double>&, Rule&, int,
                           const std::function<void(double)>&);

}  // namespace centroda::detail
