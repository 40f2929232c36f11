#include "logistic.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"
#include "execution.hpp"

namespace centroda::bindings {
namespace {

using namespace pybind11::literals;

LogisticModelView to_view(const py::handle& coef, const py::handle& intercept) {
  LogisticModelView model;
  model.coef = Matrix(coef).view();
  model.intercept = data_of<double>(intercept, model.coef.n_rows, "intercept_");
  return model;
}

py::list fit_logistic_models(const py::handle& x, const py::list& python_targets,
                             const LogisticOptions& options, const py::handle& settings,
                             const py::handle& alphas, const py::handle& starts) {
  const Matrix matrix(x);
  std::vector<LogisticTarget> targets;
  for (const py::handle target : python_targets) {
    targets.push_back(to_logistic_target(target, matrix.view().n_rows));
  }
  const LogisticPath path = to_path(alphas, starts);
  const Execution execution = to_execution(settings);
  return to_list([&] {
    const py::gil_scoped_release released;
    return fit_many_logistic(matrix.view(), targets, options, execution, path);
  }());
}

// The result is flat.
template <class T>
auto logistic_scoring(std::vector<T> (*function)(const LogisticModelView&, const MatrixView&,
                                                 const Execution&)) {
  return [function](const py::handle& x, const py::handle& coef, const py::handle& intercept,
                    bool multi_label, const py::handle& settings) {
    const Matrix rows(x);
    LogisticModelView model = to_view(coef, intercept);
    model.multi_label = multi_label;
    const Execution execution = to_execution(settings);
    return to_array([&] {
      const py::gil_scoped_release released;
      return function(model, rows.view(), execution);
    }());
  };
}

}  // namespace

LogisticTarget to_logistic_target(const py::handle& target, Index n_rows) {
  return {optional_data_of<std::int32_t>(target.attr("labels"), n_rows, "labels"),
          static_cast<int>(py::len(target.attr("classes"))),
          optional_data_of<double>(target.attr("weights"), n_rows, "weights"),
          target.attr("class_weights").cast<std::vector<double>>()};
}

LogisticPath to_path(const py::handle& alphas, const py::handle& starts) {
  LogisticPath path{alphas.cast<std::vector<double>>()};
  for (const py::handle start : starts) {
    const auto pair = start.cast<py::tuple>();
    path.starts.push_back(to_view(pair[0], pair[1]));
  }
  return path;
}

py::list to_list(std::vector<LogisticFit> fits) {
  py::list results;
  for (auto& [model, summary] : fits) {
    const std::vector<py::ssize_t> shape{static_cast<py::ssize_t>(model.intercept.size()),
                                         model.n_features};
    const py::array coef = std::visit(
        [&](auto& values) -> py::array { return to_array(std::move(values), shape); }, model.coef);
    py::object scales = py::none();
    if (!summary.feature_scales.empty()) scales = to_array(std::move(summary.feature_scales));
    results.append(py::dict("coef"_a = coef, "intercept"_a = to_array(std::move(model.intercept)),
                            "n_iter"_a = summary.n_iter, "converged"_a = summary.converged,
                            "feature_scales"_a = scales, "wild_rows"_a = summary.wild_rows,
                            "penalty_swamps_weights"_a = summary.penalty_swamps_weights,
                            "scores"_a = to_array(std::move(summary.scores))));
  }
  return results;
}

void bind_logistic(py::module_& module) {
  py::class_<LogisticOptions>(module, "LogisticOptions")
      .def(py::init([](double alpha, std::optional<double> c, bool balanced,
                       Standardize standardize, int max_iter, double tol) {
        return LogisticOptions{alpha, c, balanced, standardize, max_iter, tol};
      }));
  module.def("fit_logistic", &fit_logistic_models);
  module.def("logistic_predict", logistic_scoring<std::int32_t>(&predict));
  module.def("logistic_proba", logistic_scoring<double>(&predict_proba));
  module.def("logistic_scores", logistic_scoring<double>(&decision_function));
}

}  // namespace centroda::bindings
