#pragma once

#include <limits>
#include <mutex>

#include "model/class_losses.hpp"
#include "validation/patterns.hpp"
#include "validation/predictions.hpp"

namespace centroda::detail {

// Puts each fit's results in their place. Threads may add different fits at once.
class Ledger {
 public:
  explicit Ledger(const Study& study)
      : n_subsets(std::max<Index>(1, static_cast<Index>(study.subsets.size()))),
        n_views(static_cast<Index>(study.slices.size()) * n_subsets),
        n_tests(std::max<Index>(1, static_cast<Index>(study.test_slices.size()))),
        study_(study),
        n_rounds_(static_cast<Index>(study.rounds.size())) {
    const Kept& kept = study.kept;
    const Index n_fits = n_views * n_rounds_, n_values = n_fits * kept.n_outputs * kept.n_features;
    const double nan = std::numeric_limits<double>::quiet_NaN();
    results.flags.resize(n_fits);
    results.scores.resize(n_fits * n_tests * study.metrics.size(), nan);
    results.coefficients.resize(kept.coefficients ? n_values : 0, nan);
    results.patterns.resize(kept.patterns ? n_values : 0, nan);
    if (!kept.probabilities) return;
    for (const Round& round : study.rounds)
      first_rows_.push_back(first_rows_.back() + study.splits[round.split].test.size);
    results.probabilities.resize(n_views * n_tests * first_rows_.back() * kept.n_classes, nan);
  }

  // `x` is what it was fitted on.
  void add_model(Index view, int round, const RoundModel& fitted, const TrainingLabels& labeling,
                 const MatrixView& x, const Execution& execution) {
    const Kept& kept = study_.kept;
    const Index fit = view * n_rounds_ + round;
    results.flags[fit] = fitted.flags;
    if (fitted.flags & kFailed) return add_failure(fit, fitted.failure);
    if (static_cast<int>(labeling.classes.size()) < labeling.column->n_classes) return;
    if (!kept.coefficients && !kept.patterns) return;
    const MatrixView coef = std::visit(
        [](const auto& own) {
          return rows_of(own.coef, static_cast<Index>(own.intercept.size()), own.n_features);
        },
        fitted.model);
    const auto put = [&](const auto* values, std::vector<double>& all) {
      put_rows(values, coef.n_rows, coef.n_features, kept.n_outputs, kept.n_features,
               &all[fit * kept.n_outputs * kept.n_features]);
    };
    if (kept.coefficients) with_values(coef, [&](auto* own) { put(own, results.coefficients); });
    if (kept.patterns)
      put(patterns_of(coef, x, labeling.weights_or_null(), execution).data(), results.patterns);
  }

  void add_predictions(Index view, int round, Index test, Predictions said) {
    const std::vector<Scoring>& metrics = study_.metrics;
    double* scores =
        &results.scores[((view * n_rounds_ + round) * n_tests + test) * metrics.size()];
    for (const Scoring metric : metrics) *scores++ = said.score(metric);
    if (!study_.kept.probabilities) return;
    const Index first = (view * n_tests + test) * first_rows_.back() + first_rows_[round];
    const Index n_rows = first_rows_[round + 1] - first_rows_[round], width = study_.kept.n_classes;
    put_rows(said.probabilities().data(), n_rows,
             study_.columns[study_.rounds[round].column].n_classes, n_rows, width,
             &results.probabilities[first * width]);
  }

  const Index n_subsets, n_views, n_tests;  // a view is one subset of one slice
  StudyResults results;

 private:
  template <class T>
  static void put_rows(const T* values, Index n_rows, Index width, Index most_rows, Index stride,
                       double* out) {
    if (n_rows > most_rows || width > stride) refuse("There is too little room for what is kept.");
    for (Index i = 0; i < n_rows; ++i) std::copy_n(values + i * width, width, out + i * stride);
  }

  void add_failure(Index fit, const std::string& cause) {
    const std::lock_guard lock(failure_lock_);
    if (fit < first_failed_) first_failed_ = fit, results.failure = cause;
  }

  const Study& study_;
  Index n_rounds_;
  std::vector<Index> first_rows_{0};  // of each round, among the test rows of all
  std::mutex failure_lock_;
  Index first_failed_ = std::numeric_limits<Index>::max();
};

}  // namespace centroda::detail
