#include "centroda/logistic_model.hpp"

#include <algorithm>
#include <cmath>

#include "matrix/typed.hpp"
#include "model/class_losses.hpp"
#include "runtime/errors.hpp"

namespace centroda {
namespace {

using detail::refuse;

// The rows' results, `width` each, that body(scores, end of scores, results) writes.
template <class T, class Body>
std::vector<T> map_scores(const LogisticModelView& model, const MatrixView& x,
                          const Execution& execution, Index width, Body body) {
  check(model.coef);
  if (model.intercept == nullptr || model.coef.n_rows < 1 ||
      !detail::is_packed_by_rows(model.coef)) {
    refuse("The model needs a row-major coef without gaps, and an intercept for each of its rows.");
  }
  check(x);
  if (x.n_features != model.coef.n_features) {
    refuse("X has ", x.n_features, " features, but the model has ", model.coef.n_features, ".");
  }
  std::vector<T> results(x.n_rows * width);
  if (x.n_rows == 0) return results;
  CdaModelView lines;
  lines.coef = model.coef;
  lines.intercept = model.intercept;
  const Index n_outputs = model.coef.n_rows;
  detail::Workers workers(execution, static_cast<double>(detail::stored_values(x) * n_outputs));
  detail::for_each_loss(x, {nullptr, x.n_rows}, lines, workers, [&](Index row, double* scores) {
    body(scores, scores + n_outputs, &results[row * width]);
  });
  return results;
}

double sigmoid(double score) { return 1 / (1 + std::exp(-score)); }

}  // namespace

LogisticModelView::LogisticModelView(const LogisticModel& model)
    : intercept(model.intercept.data()), multi_label(model.multi_label) {
  const auto n_outputs = static_cast<Index>(model.intercept.size());
  std::visit(
      [&](const auto& values) {
        const auto size = static_cast<Index>(values.size());
        if (model.n_features < 1 || size % model.n_features != 0 ||
            size / model.n_features != n_outputs) {
          refuse("The model's coef has ", size, " values, but it has ", n_outputs,
                 " intercepts and ", model.n_features, " features.");
        }
        coef = dense_view(values.data(), n_outputs, model.n_features);
      },
      model.coef);
}

std::vector<double> decision_function(const LogisticModelView& model, const MatrixView& x,
                                      const Execution& execution) {
  return map_scores<double>(
      model, x, execution, model.coef.n_rows,
      [](double* begin, double* end, double* out) { std::copy(begin, end, out); });
}

std::vector<double> predict_proba(const LogisticModelView& model, const MatrixView& x,
                                  const Execution& execution) {
  const auto probabilities = [&](double* begin, double* end, double* out) {
    if (model.multi_label) {
      std::transform(begin, end, out, sigmoid);
    } else if (end - begin == 1) {
      out[0] = sigmoid(-*begin);
      out[1] = sigmoid(*begin);
    } else {
      const double largest = *std::max_element(begin, end);
      double total = 0;
      for (double* score = begin; score != end; ++score) {
        *score = std::exp(*score - largest);
        total += *score;
      }
      std::transform(begin, end, out, [total](double odds) { return odds / total; });
    }
  };
  return map_scores<double>(model, x, execution, model.n_classes(), probabilities);
}

std::vector<std::int32_t> predict(const LogisticModelView& model, const MatrixView& x,
                                  const Execution& execution) {
  const auto labels = [&](double* begin, double* end, std::int32_t* out) {
    if (model.multi_label || end - begin == 1) {
      std::transform(begin, end, out, [](double score) { return score > 0; });
    } else {
      *out = static_cast<std::int32_t>(std::max_element(begin, end) - begin);
    }
  };
  return map_scores<std::int32_t>(model, x, execution, model.multi_label ? model.coef.n_rows : 1,
                                  labels);
}

}  // namespace centroda
