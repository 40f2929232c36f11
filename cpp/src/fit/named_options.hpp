#pragma once

// Options by name, as C and Python pass them.

#include <cmath>
#include <initializer_list>
#include <limits>
#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "centroda/cda.hpp"
#include "centroda/logistic.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail {

using NamedOptions = std::map<std::string, std::variant<double, std::string>>;

// Each take leaves `field` as it is if the option was not set.
class OptionReader {
 public:
  explicit OptionReader(NamedOptions options) : left_(std::move(options)) {}

  template <class T>
  void take_number(const char* name, T& field) {
    const auto node = left_.extract(name);
    if (!node) return;
    const double* value = std::get_if<double>(&node.mapped());
    if (value == nullptr)
      refuse(name, "=\"", std::get<std::string>(node.mapped()), "\" must be a number.");
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      if (*value != std::floor(*value) || *value < static_cast<double>(Limits::min()) ||
          *value >= std::ldexp(1.0, Limits::digits)) {
        refuse(name, "=", *value, " must be a whole number from ", Limits::min(), " to ",
               Limits::max(), ".");
      }
    }
    field = static_cast<T>(*value);
  }

  template <class T>
  void take_choice(const char* name, T& field,
                   std::initializer_list<std::pair<const char*, T>> choices) {
    for (const auto& [text, choice] : choices) {
      if (take_if_text(name, text)) field = choice;
    }
    if (left_.count(name) == 0) return;
    std::string listed;
    for (const auto& choice : choices)
      listed += std::string(listed.empty() ? "\"" : ", \"") + choice.first + '"';
    std::visit(
        [&](const auto& value) { refuse(name, "=", value, " must be one of ", listed, "."); },
        left_.at(name));
  }

  bool take_if_text(const char* name, const char* text) {
    const auto found = left_.find(name);
    const auto* value = found == left_.end() ? nullptr : std::get_if<std::string>(&found->second);
    if (value == nullptr || *value != text) return false;
    left_.erase(found);
    return true;
  }

  template <class Options>
  void take_survey(Options& options) {
    take_choice("standardize", options.standardize,
                {{"auto", Standardize::automatic},
                 {"always", Standardize::always},
                 {"never", Standardize::never}});
    take_choice("outliers", options.leave_out_wild_rows, {{"auto", true}, {"keep", false}});
  }

  CdaOptions take_cda() {
    CdaOptions options;
    if (take_if_text("alpha", "auto")) options.alpha.reset();
    take_shared(options);
    take_number("seed", options.seed);
    take_number("n_folds", options.n_folds);
    take_choice("weighting", options.weighting,
                {{"distance", Weighting::distance}, {"margin", Weighting::margin}});
    take_choice("priors", options.empirical_priors, {{"equal", false}, {"empirical", true}});
    take_choice("calibration", options.calibrate_on_held_out_rows,
                {{"held-out", true}, {"training", false}});
    take_choice("search", options.search,
                {{"fibonacci", Search::fibonacci}, {"bayes", Search::bayes}});
    return options;
  }

  LogisticOptions take_logistic() {
    LogisticOptions options;
    take_shared(options);
    take_number("C", options.C);
    take_number("l1_ratio", options.l1_ratio);
    take_number("fit_intercept", options.fit_intercept);
    take_choice("sparsity", options.sparsity,
                {{"coefficients", Sparsity::coefficients}, {"features", Sparsity::features}});
    take_choice("class_weight", options.balanced, {{"none", false}, {"balanced", true}});
    return options;
  }

  void refuse_the_rest(const char* function) const {
    if (!left_.empty()) refuse(function, " has no option '", left_.begin()->first, "'.");
  }

 private:
  template <class Options>
  void take_shared(Options& options) {
    take_number("alpha", options.alpha);
    take_number("max_iter", options.max_iter);
    take_number("tol", options.tol);
    take_survey(options);
  }

  NamedOptions left_;
};

}  // namespace centroda::detail
