#pragma once

// The LFD-ProtoNet classifier on fixed features: the nearest prototype in LFDA's metric.
// Only fitting needs LAPACK.

#include <cstdint>
#include <vector>

#include "centroda/lfda.hpp"

namespace centroda {

enum class Prototypes {
  mean,   ///< The mean of each class
  local,  ///< For each query, a mean weighted towards the class's rows that are near it
};

struct LfdProtoOptions : ScatterOptions {
  Index n_components = 0;  ///< 0 keeps every direction.
  Prototypes prototypes = Prototypes::mean;
  Standardize standardize = Standardize::never;
};

/// An LfdProtoModel in arrays that the caller owns. n_components is 0 for mean prototypes.
struct LfdProtoView {
  Index n_features = 0, n_classes = 0, n_support = 0, n_components = 0;
  const double *mean = nullptr, *weights = nullptr, *biases = nullptr;
  const Index* class_offsets = nullptr;
  const double *components = nullptr, *embedded_support = nullptr;
};

/// Matrices are stored by rows. A query x has the terms weights · (x - mean) + biases.
///
/// With mean prototypes there is a term for each class, which is its score, and the last three
/// vectors are empty. With local prototypes there is one for each support row, in order of class;
/// their softmax over a class averages its embedded rows into the prototype.
struct LfdProtoModel {
  std::vector<double> mean;     ///< n_features
  std::vector<double> weights;  ///< n_terms x n_features
  std::vector<double> biases;   ///< n_terms

  std::vector<Index> class_offsets;      ///< n_classes + 1 positions among the support rows
  std::vector<double> components;        ///< n_components x n_features
  std::vector<double> embedded_support;  ///< n_support x n_components

  /// Throws std::invalid_argument if the sizes disagree.
  LfdProtoView view() const;
};

/// Takes the same input as fit_lfda, and throws as it does.
LfdProtoModel fit_lfd_proto(const MatrixView& x, const std::int32_t* labels, const Lapack& lapack,
                            const LfdProtoOptions& options = {}, const Execution& execution = {},
                            LfdaSummary* summary = nullptr);

/// Minus the squared distance from each row of dense X to each class's prototype, up to a constant
/// for each row: n_rows x n_classes, by rows.
std::vector<double> prototype_scores(const LfdProtoView& model, const MatrixView& x,
                                     const Execution& execution = {});

}  // namespace centroda
