#pragma once

// The one way to fit a linear model, which the public functions and Python's estimators all take.
// Like all of centroda::detail, this may change in any release.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "centroda/cda.hpp"
#include "centroda/logistic.hpp"

namespace centroda::detail {

// Numbers that the caller owns. Without values, the subscript gives 0, 1, 2 and so on.
struct Indices {
  const std::int32_t* values = nullptr;
  Index size = 0;

  const std::int32_t* begin() const { return values; }
  const std::int32_t* end() const { return values + size; }
  Index operator[](Index place) const { return values ? values[place] : place; }
};

// What a caller should be warned of, as bits.
enum FitFlag : std::uint8_t {
  kOutliers = 1,
  kUnfinished = 2,
  kSameCentroid = 4,
  kStalled = 8,
  kLacksClasses = 16,  // of a group, which then never predicts them
  kFailed = 32,        // of a split, which then has no score
};

// What CDA reports covers logistic regression too, whose models have no code and no calibration.
struct LinearFit : CdaFit {
  std::vector<double> alphas = {}, search_scores = {};  // after a search: alphas by splits
  std::uint8_t flags = 0;
  // Of the features of X, if the request asks. Fits with the same scaling share them.
  std::shared_ptr<const std::vector<double>> deviations = {};
  std::optional<double> C = {};  // in place of the summary's alpha
};

// How often each row is trained on, and how often it is scored.
struct RowCounts {
  const std::uint32_t *training = nullptr, *test = nullptr;
};

// What one model is to learn.
struct Task {
  Target target;
  std::vector<double> class_weights = {};  // logistic regression's factors, or empty for ones
  std::optional<LogisticModelView> start = {};
  Indices positives = {};  // in a table, the rows of class 1, in place of target.labels
  // With these in every task, or with a CdaOptions that has no alpha, alpha is searched.
  std::vector<RowCounts> splits = {};
  // Replaces the held-out log-loss as the score of a split's model. NaN is no score.
  std::function<double(int task, int split, int step, LinearFit)> scorer = {};
  std::vector<double> priors = {};  // CDA's, or empty for those that its options say
  // A number from 0 for each row. The folds that CDA deals for itself keep these whole.
  const std::int32_t* groups = nullptr;
  // Rows by outputs, which are added to the scores of a model that has an L2 penalty, by C, and no
  // intercept. The rows may then lack classes. All tasks have them, or none.
  const double* offsets = nullptr;
};

struct FitRequest {
  std::variant<CdaOptions, LogisticOptions> options;
  std::vector<Task> tasks = {};
  // From large to small, or empty for the options' own. Each gets a model, unless they are
  // searched.
  std::vector<double> alphas = {};
  bool is_table = false;  // the tasks are labels, which share one alpha and may be constant
  bool is_kernel = false;
  bool calibrates = true;  // otherwise a CDA model keeps a temperature of 1, no tail and no lean
  std::vector<double> Cs = {};  // in place of the alphas
  bool finds_path = false;      // in place of both: down from the penalty that zeroes the model
  bool gives_deviations = false;

  FitRequest without_tasks() const {
    return {options, {}, alphas, is_table, is_kernel, calibrates, Cs, finds_path, gives_deviations};
  }
};

// The fits by task, and within a task by alpha. A table's first has the whole model and the scales.
CENTRODA_EXPORT std::vector<LinearFit> fit(const MatrixView& x, const FitRequest& request,
                                           const Execution& execution);

LogisticFit as_logistic(LinearFit fit);

}  // namespace centroda::detail
