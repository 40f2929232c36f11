#pragma once

// Turns a model of some classes into one of all. The others are never predicted, and the odds
// between its own stay as they are. `classes` are its own, rising. A model of one has no outputs.

#include <vector>

#include "centroda/cda_model.hpp"

namespace centroda::detail {

// For logistic regression.
void add_absent_outputs(CdaModel& model, const std::vector<int>& classes, int n_classes);

// For CDA, where its code and `whole` are both one-vs-one or both one-vs-rest.
void add_absent_problems(CdaModel& model, const std::vector<int>& classes, const Code& whole);

}  // namespace centroda::detail
