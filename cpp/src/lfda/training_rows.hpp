#pragma once

#include <cstdint>
#include <vector>

#include "centroda/lfda.hpp"
#include "matrix/submatrix.hpp"
#include "prepare/survey.hpp"

namespace centroda::detail::lfda {

// The scaling of rows that have been surveyed already, or need no survey. Not for `automatic`.
Scaling plain_scaling(const MatrixView& x, Standardize standardize, const Execution& execution);

// Notes the outliers of X and any mixed units in the summary, and returns the survey that found
// them, whose scaling is the automatic one.
Survey inspect_rows(const MatrixView& x, const Target& target, bool leave_out_outliers,
                    const Execution& execution, LfdaSummary& summary);

// The rows that a fit learns from: those of X, or a copy without a few outliers.
class TrainingRows {
 public:
  // Refuses bad labels, and sizes past the limits, before it reads X.
  TrainingRows(const MatrixView& x, const std::int32_t* labels, const ScatterOptions& options,
               SurveyOptions preparation, const Execution& execution);
  TrainingRows(const TrainingRows&) = delete;
  TrainingRows& operator=(const TrainingRows&) = delete;

  const MatrixView& x() const { return x_; }
  const std::int32_t* labels() const { return labels_; }
  Index n_classes() const { return n_classes_; }
  const Scaling& scaling() const { return scaling_; }

  // What was noticed of the rows and done to them.
  LfdaSummary summary() const { return summary_; }

 private:
  void keep_rows_with(const std::vector<double>& weights);

  MatrixView x_;
  const std::int32_t* labels_;
  Index n_classes_;
  Scaling scaling_;
  LfdaSummary summary_;
  Submatrix kept_values_;
  std::vector<std::int32_t> kept_labels_;
};

}  // namespace centroda::detail::lfda
