#pragma once

// One-vs-one decoding that scores the pairs of only a few classes for each row.
//
// A class's loss is a sum of terms that are never negative, one for each of its pairs. Scoring the
// pairs of one class gives its loss, and one term of every other class's. The terms known so far
// bound a loss from below, so a class whose bound is too far above the least loss cannot win. Two
// or three classes usually settle a row: about 2K products for K classes, in place of K² / 2.

#include <vector>

#include "model/class_losses.hpp"

namespace centroda::detail {

// Whether the rows are dense, and the code is one-vs-one with enough classes to gain.
bool tournament_pays(const MatrixView& x, const Code& code);

// As for_each_loss on all rows, with the same bits, except for classes whose loss exceeds the least
// by more than reach[the class that has the least]. These get some value that does so too.
void for_each_deciding_loss(const MatrixView& x, const CdaModelView& model,
                            const std::vector<double>& reach, Workers& workers,
                            const LossSink& sink);

}  // namespace centroda::detail
