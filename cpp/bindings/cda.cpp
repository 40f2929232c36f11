#include "cda.hpp"

#include <pybind11/stl.h>

#include <limits>

#include "arrays.hpp"
#include "centroda/operating_point.hpp"
#include "execution.hpp"

namespace centroda::bindings {
namespace {

using namespace pybind11::literals;

template <class T>
std::vector<T> to_vector(const py::handle& values) {
  const auto array = values.cast<py::array_t<T, py::array::c_style | py::array::forcecast>>();
  return {array.data(), array.data() + array.size()};
}

// From a SciPy CSC matrix of classes by problems.
Code to_code(const py::handle& code) {
  return {code.attr("shape").cast<std::pair<int, Index>>().first,
          to_vector<Index>(code.attr("indptr")), to_vector<std::int32_t>(code.attr("indices")),
          to_vector<std::int8_t>(code.attr("data"))};
}

py::list fit(const py::handle& x, const py::list& python_targets, const CdaOptions& options,
             const py::handle& settings, bool is_kernel) {
  const Matrix matrix(x);
  std::vector<Target> targets;
  for (const py::handle target : python_targets) {
    targets.push_back(to_target(target, matrix.view().n_rows));
  }
  const Execution execution = to_execution(settings);
  std::vector<CdaFit> fits;
  {
    const py::gil_scoped_release released;
    fits = (is_kernel ? fit_kernel_cda : fit_many_cda)(matrix.view(), targets, options, execution);
  }
  py::list results;
  for (CdaFit& one : fits) results.append(to_dict(std::move(one)));
  return results;
}

// A view of an estimator's attributes, which the caller keeps alive.
class Decoding {
 public:
  explicit Decoding(const py::handle& parts) : code_(to_code(parts.attr("code"))) {
    view.code = &code_;
    view.intercept = data_of<double>(parts.attr("intercept"), code_.n_problems(), "intercept_");
    view.temperature = parts.attr("temperature").cast<double>();
    view.tail = parts.attr("tail").cast<double>();
    view.priors = data_of<double>(parts.attr("priors"), code_.n_classes, "priors_");
    view.lean = optional_data_of<double>(parts.attr("lean"), code_.n_classes, "lean_");
  }
  Decoding(const Decoding&) = delete;
  Decoding& operator=(const Decoding&) = delete;

  CdaModelView view;

 private:
  Code code_;
};

// Binds predict, predict_proba or decision_function. The result is flat.
template <class Function>
auto scoring(Function function) {
  return [function](const py::handle& x, const py::handle& coef, const py::handle& parts,
                    const py::handle& settings) {
    const Matrix rows(x), weights(coef);
    Decoding model(parts);
    model.view.coef = weights.view();
    const Execution execution = to_execution(settings);
    return to_array([&] {
      const py::gil_scoped_release released;
      return function(model.view, rows.view(), execution);
    }());
  };
}

template <class T>
py::object array_or_none(std::vector<T> values) {
  if (values.empty()) return py::none();
  return to_array(std::move(values));
}

py::tuple find_operating_point(const py::array& values, const py::handle& positive,
                               const py::handle& weights) {
  const Index n = values.size();
  const OperatingPoint point = operating_point(data_of<double>(values, n, "values"),
                                               data_of<std::uint8_t>(positive, n, "positive"),
                                               optional_data_of<double>(weights, n, "weights"), n);
  return py::make_tuple(point.threshold, point.score);
}

// `target` may be None.
py::tuple find_feature_scales(const py::handle& x, const py::handle& weights,
                              Standardize standardize, const py::handle& settings,
                              const py::handle& target) {
  const Matrix matrix(x);
  const auto* given = optional_data_of<double>(weights, matrix.view().n_rows, "weights");
  const Target classes = target.is_none() ? Target{} : to_target(target, matrix.view().n_rows);
  const Execution execution = to_execution(settings);
  FeatureScales scales = [&] {
    const py::gil_scoped_release released;
    if (classes.labels == nullptr)
      return feature_scales(matrix.view(), given, standardize, execution);
    return feature_scales(matrix.view(), classes.labels, classes.n_classes, given, standardize,
                          execution);
  }();
  return py::make_tuple(to_array(std::move(scales.mean)), to_array(std::move(scales.scale)),
                        scales.total_variance, scales.wild_rows,
                        array_or_none(std::move(scales.weights)));
}

}  // namespace

std::variant<Coding, Code> to_coding(const py::handle& coding) {
  if (!py::isinstance<py::str>(coding)) return to_code(coding);
  return coding.cast<std::string>() == "ovr" ? Coding::one_vs_rest : Coding::one_vs_one;
}

Target to_target(const py::handle& target, Index n_rows) {
  return {optional_data_of<std::int32_t>(target.attr("labels"), n_rows, "labels"),
          static_cast<int>(py::len(target.attr("classes"))),
          optional_data_of<double>(target.attr("weights"), n_rows, "weights"),
          to_coding(target.attr("coding"))};
}

py::dict to_dict(CdaFit fit) {
  std::vector<double> scores, angles, p_values;
  std::vector<std::int64_t> n_iter;
  std::vector<std::int8_t> stop_reasons;
  for (const ProblemSummary& problem : fit.summary.problems) {
    scores.insert(scores.end(), problem.scores.begin(), problem.scores.end());
    angles.insert(angles.end(), problem.angles.begin(), problem.angles.end());
    n_iter.push_back(static_cast<std::int64_t>(problem.scores.size()));
    stop_reasons.push_back(static_cast<std::int8_t>(problem.stop_reason));
    p_values.push_back(problem.p_value.value_or(std::numeric_limits<double>::quiet_NaN()));
  }
  CdaModel& model = fit.model;
  const py::array coef = std::visit(
      [&](auto& values) -> py::array {
        return to_array(std::move(values), {model.code.n_problems(), model.n_features});
      },
      model.coef);
  const py::tuple code =
      py::make_tuple(to_array(std::move(model.code.signs)), to_array(std::move(model.code.classes)),
                     to_array(std::move(model.code.offsets)));
  return py::dict("coef"_a = coef, "intercept"_a = to_array(std::move(model.intercept)),
                  "code"_a = code, "temperature"_a = model.temperature, "tail"_a = model.tail,
                  "lean"_a = array_or_none(std::move(model.lean)),
                  "feature_scales"_a = array_or_none(std::move(fit.summary.feature_scales)),
                  "wild_rows"_a = fit.summary.wild_rows,
                  "class_costs_cancelled"_a = fit.summary.class_costs_cancelled,
                  "penalty_swamps_weights"_a = fit.summary.penalty_swamps_weights,
                  "class_shares"_a = to_array(std::move(fit.summary.class_shares)),
                  "alpha"_a = fit.summary.alpha, "scores"_a = to_array(std::move(scores)),
                  "angles"_a = to_array(std::move(angles)),
                  "n_iter"_a = to_array(std::move(n_iter)),
                  "stop_reasons"_a = to_array(std::move(stop_reasons)),
                  "p_values"_a = to_array(std::move(p_values)));
}

void bind_cda(py::module_& module) {
  py::class_<WildRows>(module, "WildRows")
      .def_readonly("count", &WildRows::count)
      .def_readonly("row", &WildRows::row)
      .def_readonly("feature", &WildRows::feature)
      .def_readonly("value", &WildRows::value)
      .def_readonly("left_out", &WildRows::left_out);
  py::class_<CdaOptions>(module, "CdaOptions")
      .def(py::init([](bool margin, int max_iter, double tol, Standardize standardize,
                       std::uint32_t seed, std::optional<double> alpha, bool bayes, int n_folds,
                       int n_null) {
             const Weighting weighting = margin ? Weighting::margin : Weighting::distance;
             const Search search = bayes ? Search::bayes : Search::fibonacci;
             return CdaOptions{weighting, max_iter, tol,     standardize, seed,
                               alpha,     search,   n_folds, n_null};
           }),
           "margin"_a, "max_iter"_a, "tol"_a, "standardize"_a, "seed"_a, "alpha"_a, "bayes"_a,
           "n_folds"_a, "n_null"_a)
      .def("without_standardizing",
           [](CdaOptions options) {
             options.standardize = Standardize::never;
             options.leave_out_wild_rows = false;
             return options;
           })
      .def_readonly("standardize", &CdaOptions::standardize)
      .def_readonly("seed", &CdaOptions::seed);
  module.def("fit_cda", &fit);
  module.def("predict", scoring(&predict));
  module.def("predict_proba", scoring(&predict_proba));
  module.def("decision_function", scoring(&decision_function));
  module.def("class_offsets",
             [](const py::handle& parts) { return to_array(class_offsets(Decoding(parts).view)); });
  module.def("feature_scales", &find_feature_scales, "x"_a, "weights"_a, "standardize"_a,
             "execution"_a, "target"_a = py::none());
  module.def("operating_point", &find_operating_point);
  module.def("check_model",
             [](int n_classes, const py::handle& coding, Index n_features, bool wide) {
               const Target target{nullptr, n_classes, nullptr, to_coding(coding)};
               check_model_size(target, n_features, wide ? Scalar::float64 : Scalar::float32);
               if (const Code* code = std::get_if<Code>(&target.coding)) check(*code);
             });
}

}  // namespace centroda::bindings
