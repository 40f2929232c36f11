// Linear CDA and logistic regression, applied to a matrix of rows.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "centroda/logistic_model.hpp"
#include "matrix/typed.hpp"
#include "model/class_losses.hpp"
#include "model/decoding.hpp"
#include "model/tournament.hpp"
#include "runtime/errors.hpp"

namespace centroda {
namespace {

using detail::refuse;

void check(const CdaModelView& model) {
  if (model.code == nullptr || model.intercept == nullptr || model.priors == nullptr) {
    refuse("The model lacks its code, intercept or priors.");
  }
  detail::check_structure(*model.code);
  if (!(model.temperature > 0)) refuse("temperature=", model.temperature, " must be positive.");
  if (!(model.tail >= 0) || std::isinf(model.tail)) {
    refuse("tail=", model.tail, " must be finite and at least 0.");
  }
  for (int label = 0; label < model.code->n_classes; ++label) {
    if (!(model.priors[label] > 0) || std::isinf(model.priors[label])) {
      refuse("priors[", label, "]=", model.priors[label], " must be positive and finite.");
    }
    if (model.lean != nullptr && !std::isfinite(model.lean[label])) {
      refuse("lean[", label, "]=", model.lean[label], " must be finite.");
    }
  }
}

// For each class, the excess beyond which no other can overtake it when it has the least loss: the
// link's inverse at the most that the offsets can make up. The slack covers ties made by rounding.
std::vector<double> reach_of(const std::vector<double>& offsets, double temperature, double tail) {
  const double largest = *std::max_element(offsets.begin(), offsets.end());
  std::vector<double> reach(offsets.size());
  std::transform(offsets.begin(), offsets.end(), reach.begin(), [&](double offset) {
    const double gap = largest - offset + 1e-9 * (1 + std::abs(offset));
    return temperature * (tail > 0 ? std::expm1(tail * gap) / tail : gap);
  });
  return reach;
}

// The rows' results, `width` each. body(values, results) gets a row's scores, or under a code its
// classes' losses, on any thread. `reach` lets classes be ruled out unscored.
template <class T, class Body>
std::vector<T> map_rows(const CdaModelView& model, const MatrixView& x, const Execution& execution,
                        Index width, Body body, const std::vector<double>& reach = {}) {
  check(model.coef);
  const Index n_outputs =
      model.code ? model.code->n_problems() : std::max<Index>(1, model.coef.n_rows);
  if (!detail::is_packed_by_rows(model.coef) || model.coef.n_rows != n_outputs ||
      !model.intercept) {
    refuse("coef must be row-major without gaps, with a row and an intercept for each of the ",
           n_outputs, model.code ? " problems." : " outputs.");
  }
  check(x);
  if (x.n_features != model.coef.n_features) {
    refuse("X has ", x.n_features, " features, but the model has ", model.coef.n_features, ".");
  }
  std::vector<T> results(x.n_rows * width);
  if (x.n_rows == 0) return results;
  detail::Workers workers(execution, static_cast<double>(detail::stored_values(x)) * n_outputs);
  const detail::LossSink sink = [&](Index row, double* values) {
    body(values, &results[row * width]);
  };
  if (!reach.empty() && detail::tournament_pays(x, *model.code)) {
    detail::for_each_deciding_loss(x, model, reach, workers, sink);
  } else {
    detail::for_each_loss(x, {nullptr, x.n_rows}, model, workers, sink);
  }
  return results;
}

// Writes the decision function of one row's losses.
void decide(const CdaModelView& model, const std::vector<double>& offsets, double tail,
            const double* losses, double* out) {
  const double least = model.tail > 0 ? *std::min_element(losses, losses + offsets.size()) : 0;
  const double temperature = model.temperature;  // a copy, which `out` cannot alias
  for (std::size_t label = 0; label < offsets.size(); ++label)
    out[label] = offsets[label] - detail::bent((losses[label] - least) / temperature, tail);
}

}  // namespace

CdaModelView::CdaModelView(const CdaModel& model)
    : code(&model.code),
      intercept(model.intercept.data()),
      temperature(model.temperature),
      priors(model.priors.data()),
      tail(model.tail),
      lean(model.lean.empty() ? nullptr : model.lean.data()) {
  const Index n_problems = model.code.n_problems();
  if (static_cast<Index>(model.intercept.size()) != n_problems ||
      static_cast<Index>(model.priors.size()) != model.code.n_classes ||
      (lean != nullptr && model.lean.size() != model.priors.size())) {
    refuse("The sizes of the model's intercept, priors and lean do not match its ",
           model.code.n_classes, " classes and ", n_problems, " problems.");
  }
  coef = detail::rows_of(model.coef, n_problems, model.n_features);
}

std::vector<double> class_offsets(const CdaModelView& model) {
  check(model);
  const int n_classes = model.code->n_classes;
  std::vector<double> offsets(n_classes);
  std::transform(model.priors, model.priors + n_classes, offsets.begin(),
                 [](double prior) { return std::log(prior); });
  if (model.lean == nullptr) return offsets;
  const double mean = std::accumulate(model.lean, model.lean + n_classes, 0.0) / n_classes;
  double along = 0, length = 0;
  for (int label = 0; label < n_classes; ++label) {
    along += (model.lean[label] - mean) * (offsets[label] - offsets[0]);
    length += std::pow(model.lean[label] - mean, 2);
  }
  const double share = length > 0 ? std::clamp(along / length, 0.0, 1.0) : 0;
  for (int label = 0; label < n_classes; ++label) offsets[label] -= share * model.lean[label];
  return offsets;
}

std::vector<double> decision_function(const CdaModelView& model, const MatrixView& x,
                                      const Execution& execution) {
  const std::vector<double> offsets = class_offsets(model);
  return map_rows<double>(
      model, x, execution, model.code->n_classes,
      [&](double* losses, double* out) { decide(model, offsets, model.tail, losses, out); });
}

std::vector<double> predict_proba(const CdaModelView& model, const MatrixView& x,
                                  const Execution& execution) {
  const std::vector<double> offsets = class_offsets(model);
  return map_rows<double>(model, x, execution, model.code->n_classes,
                          [&](double* losses, double* out) {
                            decide(model, offsets, model.tail, losses, out);
                            detail::softmax(out, model.code->n_classes, 1, true);
                          });
}

// Where the offsets are level, the tail's logarithms cannot change the order.
std::vector<std::int32_t> predict(const CdaModelView& model, const MatrixView& x,
                                  const Execution& execution) {
  const std::vector<double> offsets = class_offsets(model);
  const double tail =
      std::equal(offsets.begin() + 1, offsets.end(), offsets.begin()) ? 0 : model.tail;
  const auto best = [&](double* losses, std::int32_t* label) {
    decide(model, offsets, tail, losses, losses);
    *label = detail::first_largest(losses, model.code->n_classes);
  };
  return map_rows<std::int32_t>(model, x, execution, 1, best,
                                reach_of(offsets, model.temperature, tail));
}

LogisticModelView::LogisticModelView(const LogisticModel& model)
    : coef(detail::rows_of(model.coef, static_cast<Index>(model.intercept.size()),
                           model.n_features)),
      intercept(model.intercept.data()),
      multi_label(model.multi_label) {}

std::vector<double> decision_function(const LogisticModelView& model, const MatrixView& x,
                                      const Execution& execution) {
  return map_rows<double>(
      detail::lines_of(model), x, execution, model.coef.n_rows,
      [&](double* scores, double* out) { std::copy_n(scores, model.coef.n_rows, out); });
}

std::vector<double> predict_proba(const LogisticModelView& model, const MatrixView& x,
                                  const Execution& execution) {
  const auto probabilities = [&](double* scores, double* out) {
    std::copy_n(scores, model.coef.n_rows, out);
    detail::logistic_probabilities(out, model.coef.n_rows, model.multi_label, true);
  };
  return map_rows<double>(detail::lines_of(model), x, execution, model.n_classes(), probabilities);
}

std::vector<std::int32_t> predict(const LogisticModelView& model, const MatrixView& x,
                                  const Execution& execution) {
  const auto labels = [&](double* scores, std::int32_t* out) {
    detail::logistic_labels(scores, model.coef.n_rows, model.multi_label, out);
  };
  return map_rows<std::int32_t>(detail::lines_of(model), x, execution,
                                model.multi_label ? model.coef.n_rows : 1, labels);
}

}  // namespace centroda
