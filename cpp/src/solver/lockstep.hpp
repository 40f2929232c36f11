#pragma once

#include <functional>

#include "solver/rule.hpp"

namespace centroda::detail {

// The one training loop: runs a batch's problems until all have stopped. `report` hears the share
// of the work that is done.
template <class Real>
void run_lockstep(const RuleContext<Real>& context, Rule& rule, int max_iter,
                  const std::function<void(double)>& report);

}  // namespace centroda::detail
