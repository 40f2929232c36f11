// Applying linear models. The results are flat.

#include "centroda/operating_point.hpp"
#include "module.hpp"

namespace centroda::bindings {
namespace {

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

// `parts` is a centroda._linear.decoding.Decoding, or logistic regression's Odds.
template <class Function>
auto on_either_model(Function function) {
  return [function](const py::handle& x, const py::handle& coef, const py::handle& parts,
                    const py::handle& settings) {
    const Matrix rows(x);
    const auto apply = [&](const auto& model) {
      return to_array(without_gil(
          settings, [&](auto& execution) { return function(model, rows.view(), execution); }));
    };
    if (py::hasattr(parts, "multi_label")) {
      LogisticModelView model = to_model(coef, parts.attr("intercept"));
      model.multi_label = parts.attr("multi_label").cast<bool>();
      return apply(model);
    }
    Decoding model(parts);
    model.view.coef = Matrix(coef).view();
    return apply(model.view);
  };
}

py::tuple find_operating_point(const py::array& values, const py::handle& positive,
                               const py::handle& weights) {
  const Index n = values.size();
  const OperatingPoint point = operating_point(data_of<double>(values, n, "values"),
                                               data_of<std::uint8_t>(positive, n, "positive"),
                                               optional_data_of<double>(weights, n, "weights"), n);
  return py::make_tuple(point.threshold, point.score);
}

}  // namespace

Code to_code(const py::handle& code) {
  return {code.attr("shape").cast<std::pair<int, Index>>().first,
          to_vector<Index>(code.attr("indptr")), to_vector<std::int32_t>(code.attr("indices")),
          to_vector<std::int8_t>(code.attr("data"))};
}

LogisticModelView to_model(const py::handle& coef, const py::handle& intercept) {
  LogisticModelView model;
  model.coef = Matrix(coef).view();
  model.intercept = data_of<double>(intercept, model.coef.n_rows, "intercept_");
  return model;
}

void bind_predict(py::module_& module) {
  module.def("predict", on_either_model([](auto&... all) { return predict(all...); }));
  module.def("predict_proba", on_either_model([](auto&... all) { return predict_proba(all...); }));
  module.def("decision_function",
             on_either_model([](auto&... all) { return decision_function(all...); }));
  module.def("class_offsets",
             [](const py::handle& parts) { return to_array(class_offsets(Decoding(parts).view)); });
  module.def("operating_point", &find_operating_point);
}

}  // namespace centroda::bindings
