#pragma once

// The LFD-ProtoNet classifier on fixed features: the nearest prototype in LFDA's metric.
// Only fitting needs LAPACK.

#include <cstdint>
#include <vector>

#include "centroda/export.hpp"
#include "centroda/lfda.hpp"

namespace centroda {

enum class Prototypes {
  mean,   ///< The mean of each class
  local,  ///< For each query, a mean weighted towards the class's rows that are near it
};

/// Whether rows are scaled to unit length, after any standardising. A row of zeros stays.
enum class Normalize {
  never,
  length,   ///< x / |x|
  centred,  ///< The same, after subtracting the mean of the training rows
};

struct LfdProtoOptions : ScatterOptions {
  Index n_components = 0;  ///< 0 keeps every direction.
  Prototypes prototypes = Prototypes::mean;
  Standardize standardize = Standardize::never;
  Normalize normalize = Normalize::never;
  /// Ignores `shrinkage`, and chooses it from the numbers of rows, classes and features. With
  /// Normalize::length and one row a class, mean prototypes move half-way to their mean instead.
  bool automatic_shrinkage = false;
  /// Whether a few wild rows are left out. Either way the summary reports them.
  bool leave_out_wild_rows = true;
};

/// An LfdProtoModel in arrays that the caller owns. n_components is 0 for mean prototypes.
struct LfdProtoView {
  Index n_features = 0, n_classes = 0, n_support = 0, n_components = 0;
  const double *mean = nullptr, *weights = nullptr, *biases = nullptr;
  const Index* class_offsets = nullptr;
  const double *components = nullptr, *embedded_support = nullptr;
  const double *origin = nullptr, *scales = nullptr;  ///< Both null, unless rows are normalised.
  double temperature = 1;
};

/// Matrices are stored by rows. A query x has the terms weights · (x - mean) + biases.
///
/// With mean prototypes there is a term for each class, which is its score, and the middle three
/// vectors are empty. With local prototypes there is one for each support row, in order of class;
/// their softmax over a class averages its embedded rows into the prototype.
///
/// If `origin` is not empty, x stands for (query - origin) * scales, scaled to unit length.
struct LfdProtoModel {
  std::vector<double> mean;     ///< n_features
  std::vector<double> weights;  ///< n_terms x n_features
  std::vector<double> biases;   ///< n_terms

  std::vector<Index> class_offsets;      ///< n_classes + 1 positions among the support rows
  std::vector<double> components;        ///< n_components x n_features
  std::vector<double> embedded_support;  ///< n_support x n_components

  std::vector<double> origin{}, scales{};  ///< n_features each, or both empty
  double temperature = 1;  ///< The probabilities are the softmax of the scores divided by this.

  /// Throws std::invalid_argument if the sizes disagree.
  CENTRODA_EXPORT LfdProtoView view() const;
};

/// Takes the same input as fit_lfda, and throws as it does. The temperature is fitted to held-out
/// rows, so that the mean confidence is the accuracy, with the classes weighted equally.
CENTRODA_EXPORT LfdProtoModel fit_lfd_proto(const MatrixView& x, const std::int32_t* labels,
                                            const Lapack& lapack,
                                            const LfdProtoOptions& options = {},
                                            const Execution& execution = {},
                                            LfdaSummary* summary = nullptr);

/// Minus the squared distance from each row of dense X to each class's prototype, up to a constant
/// for each row: n_rows x n_classes, by rows.
CENTRODA_EXPORT std::vector<double> prototype_scores(const LfdProtoView& model, const MatrixView& x,
                                                     const Execution& execution = {});

/// The class of each row of dense X: the first with the largest score.
CENTRODA_EXPORT std::vector<std::int32_t> predict(const LfdProtoView& model, const MatrixView& x,
                                                  const Execution& execution = {});
CENTRODA_EXPORT std::vector<std::int32_t> predict(const LfdProtoModel& model, const MatrixView& x,
                                                  const Execution& execution = {});

/// The probability of each class, as rows by classes. A row's largest is at its largest score.
CENTRODA_EXPORT std::vector<double> prototype_probabilities(const LfdProtoView& model,
                                                            const MatrixView& x,
                                                            const Execution& execution = {});

}  // namespace centroda
