#pragma once

// Many fits that are scored and thrown away. Like all of centroda::detail, this may change in any
// release.

#include <cstdint>
#include <string>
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

// scikit-learn's scorers of these names.
enum class Scoring : std::uint8_t {
  accuracy,
  balanced_accuracy,
  roc_auc,
  neg_log_loss,
  roc_auc_ovr,
  roc_auc_ovo,
  roc_auc_ovr_weighted,
  roc_auc_ovo_weighted,
};

// What to keep of each fit beside its scores, and the room that the largest needs.
struct Kept {
  bool probabilities = false, coefficients = false, patterns = false;
  Index n_classes = 0, n_outputs = 0, n_features = 0;
};

// Every round is fitted on every subset of the features of every slice.
struct Study {
  std::variant<CdaOptions, LogisticOptions> options;
  std::vector<Scoring> metrics;
  Kept kept;
  std::vector<MatrixView> slices;       // of one shape and type
  std::vector<MatrixView> test_slices;  // empty: a model is scored on its own slice
  std::vector<Indices> subsets;         // empty: one of all features; otherwise slices are dense
  std::vector<LabelColumn> columns;
  std::vector<Split> splits;
  std::vector<Round> rounds;
  const std::int32_t* groups = nullptr;  // as a Task's
};

// Each array starts with slices by subsets. Room that a fit does not fill holds NaN.
struct StudyResults {
  std::vector<double> scores;         // by rounds by test slices by metrics
  std::vector<std::uint8_t> flags;    // by rounds
  std::vector<double> probabilities;  // by test slices by each round's test rows in turn by classes
  std::vector<double> coefficients, patterns;  // by rounds by outputs by features
  std::string failure;                         // why the first fit that failed did
};

// A class that a round's training rows lack is left out of its model, which then keeps no
// coefficients. A score is NaN if the test rows leave it undefined, or the round cannot be fitted.
CENTRODA_EXPORT StudyResults cross_validate(const Study& study, const Execution& execution);

}  // namespace centroda::detail
