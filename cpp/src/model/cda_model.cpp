#include "centroda/cda_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "matrix/typed.hpp"
#include "model/class_losses.hpp"
#include "model/code_structure.hpp"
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

void check(const CdaModelView& model, const MatrixView& x) {
  check(model);
  check(model.coef);
  if (!detail::is_packed_by_rows(model.coef) || model.coef.n_rows != model.code->n_problems()) {
    refuse("coef must be row-major without gaps, with a row for each of the ",
           model.code->n_problems(), " problems.");
  }
  check(x);
  if (x.n_features != model.coef.n_features) {
    refuse("X has ", x.n_features, " features, but the model has ", model.coef.n_features, ".");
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

// Calls body(row, begin, end) with each row's decision function, on any thread. With `only_best`,
// the values serve only to find the largest: classes may be ruled out unscored, and the tail's
// logarithms are spared if the offsets are level.
template <class Body>
void for_each_decision(const CdaModelView& model, const MatrixView& x, const Execution& execution,
                       bool only_best, Body body) {
  if (x.n_rows == 0) return;
  const int n_classes = model.code->n_classes;
  const std::vector<double> offsets = class_offsets(model);
  const bool level = std::equal(offsets.begin() + 1, offsets.end(), offsets.begin());
  const double tail = only_best && level ? 0 : model.tail;
  const double work = static_cast<double>(detail::stored_values(x)) * model.coef.n_rows;
  detail::Workers workers(execution, work);
  const detail::LossSink decide = [&](Index row, double* values) {
    const double least = model.tail > 0 ? *std::min_element(values, values + n_classes) : 0;
    for (int label = 0; label < n_classes; ++label) {
      const double excess = (values[label] - least) / model.temperature;
      values[label] = offsets[label] - (tail > 0 ? std::log1p(tail * excess) / tail : excess);
    }
    body(row, values, values + n_classes);
  };
  if (only_best && detail::tournament_pays(x, *model.code)) {
    const std::vector<double> reach = reach_of(offsets, model.temperature, tail);
    detail::for_each_deciding_loss(x, model, reach, workers, decide);
  } else {
    detail::for_each_loss(x, {nullptr, x.n_rows}, model, workers, decide);
  }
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
  std::visit(
      [&](const auto& values) {
        const auto size = static_cast<Index>(values.size());
        if (model.n_features < 1 || size % model.n_features != 0 ||
            size / model.n_features != n_problems ||
            static_cast<Index>(model.intercept.size()) != n_problems ||
            static_cast<Index>(model.priors.size()) != model.code.n_classes ||
            (lean != nullptr && model.lean.size() != model.priors.size())) {
          refuse("The sizes of the model's coef, intercept, priors and lean do not match its ",
                 model.code.n_classes, " classes, ", n_problems, " problems and ", model.n_features,
                 " features.");
        }
        coef = dense_view(values.data(), n_problems, model.n_features);
      },
      model.coef);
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
  check(model, x);
  std::vector<double> decisions(x.n_rows * model.code->n_classes);
  for_each_decision(model, x, execution, false, [&](Index row, double* begin, double* end) {
    std::copy(begin, end, &decisions[row * (end - begin)]);
  });
  return decisions;
}

std::vector<double> predict_proba(const CdaModelView& model, const MatrixView& x,
                                  const Execution& execution) {
  check(model, x);
  std::vector<double> probabilities(x.n_rows * model.code->n_classes);
  for_each_decision(model, x, execution, false, [&](Index row, double* begin, double* end) {
    const double largest = *std::max_element(begin, end);
    double total = 0;
    for (double* value = begin; value != end; ++value)
      total += * value = std::exp(*value - largest);
    std::transform(begin, end, &probabilities[row * (end - begin)],
                   [total](double value) { return value / total; });
  });
  return probabilities;
}

std::vector<std::int32_t> predict(const CdaModelView& model, const MatrixView& x,
                                  const Execution& execution) {
  check(model, x);
  std::vector<std::int32_t> labels(x.n_rows);
  for_each_decision(model, x, execution, true, [&](Index row, double* begin, double* end) {
    labels[row] = static_cast<std::int32_t>(std::max_element(begin, end) - begin);
  });
  return labels;
}

}  // namespace centroda
