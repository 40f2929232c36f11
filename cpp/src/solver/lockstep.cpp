#include <algorithm>
#include <numeric>

#include "solver/rule.hpp"

namespace centroda::detail {

void run_lockstep(const RuleContext& context, const Method& method, const Report& report) {
  const std::unique_ptr<Rule> rule = method.make_rule(context);
  Directions directions(context.outputs.size());
  Active active(context.outputs.size());
  std::iota(active.begin(), active.end(), 0);
  const auto any_active = [&] {
    const auto stopped = [&](int output) { return context.outcomes[output].stopped; };
    active.erase(std::remove_if(active.begin(), active.end(), stopped), active.end());
    return !active.empty();
  };

  rule->start(active);
  for (int iteration = 0; any_active(); ++iteration) {
    report(share_done(iteration, method.max_iter, active.size(), directions.size()));
    context.batch.accumulate(active, directions);
    rule->choose_directions(active, directions);
    if (!any_active()) break;
    context.batch.project(active, directions);
    rule->step(active, directions);
  }
  rule->finish();
}

}  // namespace centroda::detail
