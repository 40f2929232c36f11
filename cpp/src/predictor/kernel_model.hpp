#pragma once

// Kernel CDA: linear CDA on a row's kernel values against the landmarks.

#include <optional>
#include <string>
#include <vector>

#include "predictor/row_model.hpp"

namespace centroda::detail {

// As scikit-learn's pairwise_kernels defines them.
struct Kernel {
  enum class Form { linear, polynomial, sigmoid, cosine, rbf, laplacian, chi2, additive_chi2 };

  static std::optional<Form> form_called(const std::string& name);

  Form form = Form::rbf;
  double gamma = 1, degree = 3, coef0 = 1;
};

// `landmarks` is a checked view, dense or CSR without repeats, of rows that are in the frame.
// `linear` has a feature for each.
RowModelPointer prepare_kernel(const Kernel& kernel, Frame frame, const MatrixView& landmarks,
                               RowModelPointer linear);

// Rows hold their kernel values against n_features training rows; `linear` takes these `columns`.
RowModelPointer prepare_precomputed(Index n_features, std::vector<Index> columns,
                                    RowModelPointer linear);

}  // namespace centroda::detail
