#pragma once

#include "fit/trainer.hpp"

namespace centroda::detail {

// Cross-validates alpha for the targets [first, first + count), whose rows are ranked. Folds and
// values run in lockstep.
template <class Real>
std::vector<double> choose_alphas(Trainer<Real>& trainer, int first, int count, Progress progress);

}  // namespace centroda::detail
