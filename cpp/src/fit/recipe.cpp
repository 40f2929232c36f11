#include "fit/recipe.hpp"

#include <cmath>
#include <iomanip>
#include <limits>

#include "cda/angle_search.hpp"
#include "cda/distance_rule.hpp"
#include "matrix/typed.hpp"
#include "runtime/errors.hpp"
#include "solver/solver.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

void check_positive(const char* name, double value) {
  if (!(value > 0) || std::isinf(value)) refuse(name, "=", value, " must be positive and finite.");
}

template <class Number>
void check_at_least(const char* name, Number value, int least) {
  if (!(value >= least)) refuse(name, "=", value, " must be at least ", least, ".");
}

void check_size(int n_classes, double n_problems, double n_entries, Index n_features, Scalar scalar,
                const char* advice) {
  constexpr double kGiB = 1 << 30, kLimit = 8;
  constexpr double kSummaryBytes = 256, kEntryBytes = 16;  // with their copies while training
  const double coef_bytes = static_cast<double>(n_features) * (scalar == Scalar::float64 ? 8 : 4);
  const double size = (n_problems * (coef_bytes + kSummaryBytes) + n_entries * kEntryBytes) / kGiB;
  if (size > kLimit) {
    refuse("A model of ", n_classes, " classes, ", static_cast<Index>(n_problems), " problems and ",
           n_features, " features would take ", std::fixed, std::setprecision(1), size,
           " GiB, and the limit is 8 GiB. ", advice);
  }
}

Recipe recipe_of(const CdaOptions& options, const FitRequest& request, Scalar scalar) {
  check_at_least("n_folds", options.n_folds, 1);
  check_at_least("n_null", options.n_null, 0);
  Recipe recipe;
  recipe.survey = {options.standardize, options.leave_out_wild_rows};
  recipe.alphas = {options.alpha.value_or(1)};
  recipe.has_code = true;
  recipe.calibrates = request.calibrates;
  recipe.empirical_priors = options.empirical_priors;
  recipe.seed = options.seed;
  const bool by_distance = options.weighting == Weighting::distance;
  if (options.calibrate_on_held_out_rows) {
    recipe.rows_per_feature =
        by_distance ? threshold::kRowsPerFeatureOfDistance : threshold::kRowsPerFeatureOfALoss;
  }
  if (by_distance) {
    recipe.method = distance_method(options, scalar);
    return recipe;
  }
  recipe.two_class_loss = recipe.many_class_loss = LossKind::logistic;
  recipe.method = lbfgs_method({options.max_iter, options.tol});
  recipe.searches = !options.alpha;
  if (recipe.searches) recipe.alphas.assign(threshold::kAlphas.begin(), threshold::kAlphas.end());
  return recipe;
}

Recipe recipe_of(const LogisticOptions& options, const FitRequest& request, Scalar /*scalar*/) {
  check_positive("alpha", options.alpha);
  if (!(options.l1_ratio >= 0 && options.l1_ratio <= 1))
    refuse("l1_ratio=", options.l1_ratio, " must be from 0 to 1.");
  Recipe recipe;
  const std::vector<double> cs =
      request.Cs.empty() && options.C ? std::vector{*options.C} : request.Cs;
  recipe.is_absolute = !cs.empty();
  if (recipe.is_absolute && !request.alphas.empty())
    refuse("C replaces alpha, so a path cannot have alphas too.");
  const bool has_penalty =
      request.finds_path || cs != std::vector{std::numeric_limits<double>::infinity()};
  recipe.l1_ratio = has_penalty ? options.l1_ratio : 0;
  recipe.by_features = options.sparsity == Sparsity::features;
  recipe.has_biases = options.fit_intercept;
  recipe.has_offsets = !request.tasks.empty() && request.tasks[0].offsets != nullptr;
  const bool as_given = recipe.is_absolute && options.standardize == Standardize::automatic;
  recipe.survey = {as_given ? Standardize::never : options.standardize,
                   options.leave_out_wild_rows && !recipe.is_absolute};
  recipe.two_class_loss = LossKind::logistic;
  recipe.many_class_loss = LossKind::softmax;
  const SolverOptions solver{options.max_iter, options.tol, false,
                             recipe.survey.standardize == Standardize::never};
  recipe.method =
      recipe.l1_ratio > 0 ? proximal_method(solver, recipe.by_features) : lbfgs_method(solver);
  recipe.searches = !request.tasks.empty() && !request.tasks[0].splits.empty();
  recipe.alphas = {options.alpha};
  if (recipe.searches) recipe.alphas.assign(threshold::kAlphas.begin(), threshold::kAlphas.end());
  if (recipe.searches && recipe.l1_ratio > 0)
    recipe.alphas.assign(threshold::kSparseAlphas.begin(), threshold::kSparseAlphas.end());
  if (!request.alphas.empty()) recipe.alphas = request.alphas;
  if (recipe.is_absolute) recipe.alphas.clear();
  for (const double c : cs) {
    if (!(c > 0)) refuse("C=", c, " must be positive.");
    recipe.alphas.push_back(1 / c);
  }
  recipe.follows_path = true;
  recipe.balances_classes = options.balanced;
  return recipe;
}

void check_start(const LogisticModelView& start, Index n_outputs, Index n_features) {
  centroda::check(start.coef);
  if (start.coef.layout != Layout::row_major || start.coef.n_rows != n_outputs ||
      start.coef.n_features != n_features || start.intercept == nullptr) {
    refuse("The model to start from must have a row-major coef of ", n_outputs, " by ", n_features,
           ".");
  }
  if (!all_finite(start.coef) || !all_finite(start.intercept, n_outputs))
    refuse("The model to start from holds NaN or infinity.");
}

void check_task(const Task& task, const Recipe& recipe, const Shape& shape) {
  const int n_classes = task.target.n_classes, n_outputs = n_classes == 2 ? 1 : n_classes;
  check_at_least("n_classes", n_classes, 2);
  if (recipe.has_code) {
    check_model_size(task.target, shape.n_features, shape.scalar);
  } else {
    check_size(n_classes, n_outputs, 0, shape.n_features, shape.scalar, "Use fewer features.");
  }
  if (const Code* code = std::get_if<Code>(&task.target.coding)) {
    if (code->n_classes != n_classes) {
      refuse("The code has ", code->n_classes, " rows, but there are ", n_classes, " classes.");
    }
    centroda::check(*code);
  }
  const auto n_weights = static_cast<Index>(task.class_weights.size());
  if (n_weights != 0 && n_weights != n_classes) {
    refuse("class_weights has ", n_weights, " values, but there are ", n_classes, " classes.");
  }
  for (const double weight : task.class_weights) {
    if (weight != 0) check_positive("class_weights", weight);
  }
  if (n_classes - count_unweighted_classes(task) < 2)
    refuse("The class weights leave fewer than two classes. At least two must be above 0.");
  if (!task.priors.empty() && static_cast<int>(task.priors.size()) != n_classes)
    refuse("There are ", task.priors.size(), " priors for ", n_classes, " classes.");
  if (task.start) check_start(*task.start, n_outputs, shape.n_features);
}

}  // namespace

Recipe recipe_for(const FitRequest& request, const Shape& shape) {
  Recipe recipe =
      std::visit([&](const auto& options) { return recipe_of(options, request, shape.scalar); },
                 request.options);
  // Distance weighting cannot turn away from a long feature by less than its finest angle.
  recipe.survey.most_stretch =
      recipe.has_loss() ? threshold::kMostStretch : 1 / finest_angle(threshold::kMostAngles);
  check_at_least("max_iter", recipe.method.max_iter, 0);
  check_at_least("tol", recipe.method.tol, 0);
  for (const double alpha : recipe.alphas) {
    if (!recipe.is_absolute) check_positive("alpha", alpha);
  }
  const bool several = request.tasks.size() > 1 && !request.is_table;
  for (const Task& task : request.tasks) {
    try {
      if (task.target.n_classes > shape.n_rows && !request.is_table && !recipe.has_offsets) {
        refuse("n_classes=", task.target.n_classes, " is more than the ", shape.n_rows,
               " rows of X.");
      }
      check_task(task, recipe, shape);
      if (several) check_classes(count_classes(task.target, shape.n_rows));
    } catch (const std::invalid_argument& error) {
      if (!several) throw;
      refuse("Target ", &task - request.tasks.data(), ": ", error.what());
    }
  }
  return recipe;
}

}  // namespace centroda::detail

void centroda::check_model_size(const Target& target, Index n_features, Scalar scalar) {
  const double n_classes = target.n_classes;
  double n_problems = n_classes, n_entries = n_classes * n_classes;
  const char* advice = n_classes > 2 ? "Use fewer features or classes." : "Use fewer features.";
  if (const Code* code = std::get_if<Code>(&target.coding)) {
    n_problems = static_cast<double>(code->n_problems());
    n_entries = static_cast<double>(code->classes.size());
    if (n_problems > n_classes) advice = "Use a code with fewer columns, such as coding=\"ovr\".";
  } else if (std::get<Coding>(target.coding) == Coding::one_vs_one) {
    n_problems = n_classes * (n_classes - 1) / 2;
    if (n_classes > 3) advice = "Pass coding=\"ovr\" for one problem a class.";
  }
  detail::check_size(target.n_classes, n_problems, n_entries, n_features, scalar, advice);
}
