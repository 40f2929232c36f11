#pragma once

// Scores of predictions, as scikit-learn defines them. Each vector has an entry for each test row.

#include <cstdint>
#include <vector>

namespace centroda::detail {

using Labels = std::vector<std::int32_t>;

double accuracy(const Labels& truth, const Labels& predicted);

// The mean recall of the classes that occur in `truth`.
double balanced_accuracy(const Labels& truth, const Labels& predicted, int n_classes);

// The share of pairs of a 1 and a 0 in which the 1 has the higher decision, with ties as halves.
// NaN if there is no pair.
double roc_auc(const Labels& truth, const std::vector<double>& decisions);

// From the probability that was given to each row's label.
double neg_log_loss(const std::vector<double>& probabilities);

}  // namespace centroda::detail
