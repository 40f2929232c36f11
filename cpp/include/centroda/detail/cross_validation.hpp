#pragma once

// Many fits that are scored and thrown away. Like all of centroda::detail, this may change in any
// release.

#include <cstdint>
#include <variant>
#include <vector>

#include "centroda/detail/fit.hpp"

namespace centroda::detail {

// Both may hold a row more than once, and in any order.
struct Split {
  Indices training, test;
};

// What the estimator's arguments mean for one column of labels.
struct LabelColumn {
  int n_classes = 0;
  std::variant<Coding, Code> coding = Coding::one_vs_one;
  // CDA's priors, where none stands for the classes' shares of the training rows. Logistic
  // regression's class weights, where none stands for ones.
  std::vector<double> by_class = {};
};

// Labels to learn from the training rows of a split, and to score on its test rows.
struct Round {
  const std::int32_t* labels = nullptr;  // one for each row
  int column = 0, split = 0;
};

enum class Scoring : std::uint8_t { accuracy, balanced_accuracy, roc_auc, neg_log_loss };

// Every round is fitted on every subset of the features of every slice.
struct Study {
  std::variant<CdaOptions, LogisticOptions> options;
  Scoring metric = Scoring::accuracy;
  std::vector<MatrixView> slices;       // of one shape and type
  std::vector<MatrixView> test_slices;  // empty: a model is scored on its own slice
  std::vector<Indices> subsets;         // empty: one of all features; otherwise slices are dense
  std::vector<LabelColumn> columns;
  std::vector<Split> splits;
  std::vector<Round> rounds;
};

struct StudyScores {
  std::vector<double> scores;       // slices by subsets by rounds by test slices
  std::vector<std::uint8_t> flags;  // slices by subsets by rounds
};

// A class that a round's training rows lack is left out of its model. A score that the test rows
// leave undefined is NaN.
CENTRODA_EXPORT StudyScores cross_validate(const Study& study, const Execution& execution);

}  // namespace centroda::detail
