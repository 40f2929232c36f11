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

// The mean AUC of each class against the rest, or of each pair of classes (Hand and Till, 2001), by
// their probabilities, which are rows by classes. `weighted` counts each by its rows. NaN unless
// every class is in `truth`.
double roc_auc_ovr(const Labels& truth, const std::vector<double>& probabilities, bool weighted);
double roc_auc_ovo(const Labels& truth, const std::vector<double>& probabilities, bool weighted);

// From the probability that was given to each row's label.
double neg_log_loss(const std::vector<double>& probabilities);

}  // namespace centroda::detail
