#pragma once

#include <vector>

#include "centroda/logistic.hpp"
#include "passes/batch_rows.hpp"

namespace centroda::detail {

void check(const LogisticOptions& options, const LogisticPath& path);

// Checks all but the labels and the weights, and that the model is not too large.
void check(const LogisticTarget& target, Index n_features, Scalar scalar);

// A whole fit on any rows, whose target set it fills. The fits are by target, then by alpha.
template <class Real>
std::vector<LogisticFit> fit_logistic_targets(Rows<Real>& rows, TargetSet& target_set,
                                              const std::vector<LogisticTarget>& targets,
                                              const LogisticPath& path,
                                              const LogisticOptions& options, Workers& workers);

}  // namespace centroda::detail
