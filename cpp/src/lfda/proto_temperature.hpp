#pragma once

// From the scores of prototypes to probabilities: the softmax of score / temperature.

#include <cstdint>
#include <vector>

#include "centroda/matrix_view.hpp"

namespace centroda::detail::lfda {

// Rows of known class, each with a score for every class.
struct ScoredRows {
  std::vector<double> scores;  // by rows
  std::vector<std::int32_t> labels;

  Index count() const { return static_cast<Index>(labels.size()); }
  Index n_classes() const { return static_cast<Index>(scores.size()) / count(); }
  // The score of a row's own class, less the best of the others.
  double margin(Index row) const;
  double mean_margin() const;
};

// The temperature at which the mean confidence of held-out rows is the accuracy that they suggest,
// with the classes weighted equally. Unlike the log-loss, neither can be ruled by a few outliers.
double fit_temperature(const ScoredRows& held_out);

// One row a class says nothing of the spread within a class, so this is a guess. `separation` is
// the mean squared distance from a prototype to the nearest other.
double one_shot_temperature(double separation, Index n_classes);

// A row's largest probability is at its first largest score, even if rounding would make a tie.
std::vector<double> softmax_rows(std::vector<double> scores, Index n_classes, double temperature);

}  // namespace centroda::detail::lfda
