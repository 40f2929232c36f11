#pragma once

#include "prepare/survey.hpp"
#include "solver/rule.hpp"

namespace centroda::detail {

// What an estimator's options mean for the stages of a fit. No stage reads the options themselves.
struct Recipe {
  SurveyOptions survey;
  LossKind two_class_loss = LossKind::none, many_class_loss = LossKind::none;
  Method method;
  std::vector<double> alphas;  // from large to small
  bool is_absolute = false;    // the alphas are 1 / C, and not relative to the variance
  double l1_ratio = 0;
  bool by_features = false;  // the L1 norm is that of Sparsity::features
  bool has_biases = true;
  bool has_offsets = false;   // see Task
  bool searches = false;      // for the best of the alphas; otherwise each gets a model
  bool follows_path = false;  // each alpha starts from the model of the last
  bool balances_classes = false;
  bool has_code = false;  // its models are CDA's, which decode their problems
  bool calibrates = false;
  bool empirical_priors = false;
  // The rows that a class needs for each feature before training rows behave like new ones.
  // With fewer, the calibration holds some out.
  double rows_per_feature = 0;
  std::uint32_t seed = 0;

  bool has_loss() const { return two_class_loss != LossKind::none; }
};

// Refuses a request that is wrong, or whose models would be too large, before any row is read.
Recipe recipe_for(const FitRequest& request, const Shape& shape);

}  // namespace centroda::detail
