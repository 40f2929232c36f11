// Fitting and applying a model for each group.

#include "centroda/detail/groups.hpp"

#include "module.hpp"

namespace centroda::bindings {
namespace {

detail::Groups to_groups(const py::handle& of_rows, int count, const MatrixView& x) {
  return {data_of<std::int32_t>(of_rows, x.n_rows, "groups"), count};
}

// `centre` is None, or a centroda._grouped.fitting.Centre. The arrays are flat.
py::dict fit_groups(const py::handle& x, const py::handle& given, const py::handle& of_rows,
                    int count, const py::handle& centre, const py::handle& settings) {
  const Matrix matrix(x);
  const MatrixView& rows = matrix.view();
  detail::FitRequest request = to_request(given, rows.n_rows);
  request.gives_deviations = false;
  const detail::Groups groups = to_groups(of_rows, count, rows);
  std::optional<detail::Pooling> pooling;
  if (!centre.is_none()) {
    pooling = {to_model(centre.attr("coef"), centre.attr("intercept")),
               data_of<double>(centre.attr("scales"), rows.n_features, "scales"),
               centre.attr("strength").cast<double>()};
  }
  detail::GroupModels models = without_gil(settings, [&](auto& execution) {
    return detail::fit_groups(rows, request, groups, pooling, execution);
  });
  py::dict result;
  const auto put = [&](const char* name, auto& values) {
    result[name] = to_array(std::move(values));
  };
  std::visit([&](auto& coef) { put("coef", coef); }, models.coef);
  put("intercept", models.intercept);
  put("temperature", models.temperature);
  put("tail", models.tail);
  put("priors", models.priors);
  put("lean", models.lean);
  put("alpha", models.alpha);
  put("flags", models.flags);
  put("outliers", models.outliers);
  return result;
}

py::array pooling_scales(const py::handle& x, const py::handle& given, const py::handle& settings) {
  const Matrix matrix(x);
  const detail::FitRequest request = to_request(given, matrix.view().n_rows);
  return to_array(without_gil(settings, [&](auto& execution) {
    return detail::pooling_scales(matrix.view(), request.tasks.at(0).target,
                                  std::get<LogisticOptions>(request.options), execution);
  }));
}

// A centroda._grouped.models.GroupModels, which the caller keeps alive.
class Stack {
 public:
  Stack(const py::handle& models, const py::handle& code, Index n_features) {
    const auto shape = models.attr("intercept").attr("shape").cast<std::pair<int, Index>>();
    n_groups = shape.first, n_outputs = shape.second;
    const Index size = n_groups * n_outputs;
    const py::object coef = models.attr("coef");
    if (py::isinstance<py::array_t<float>>(coef)) {
      first_.coef = dense_view(data_of<float>(coef, size * n_features, "coef_"), 1, n_features);
    } else {
      first_.coef = dense_view(data_of<double>(coef, size * n_features, "coef_"), 1, n_features);
    }
    first_.coef.n_rows = n_outputs;
    first_.intercept = data_of<double>(models.attr("intercept"), size, "intercept_");
    if (code.is_none()) return;
    code_ = to_code(code);
    const Index n_priors = Index{n_groups} * code_->n_classes;
    first_.priors = data_of<double>(models.attr("priors"), n_priors, "priors");
    first_.lean = data_of<double>(models.attr("lean"), n_priors, "lean");
    temperatures_ = data_of<double>(models.attr("temperature"), n_groups, "temperature");
    tails_ = data_of<double>(models.attr("tail"), n_groups, "tail");
  }

  // The result of function(the group's model).
  template <class Function>
  auto visit(int group, Function function) const {
    CdaModelView own = first_;
    const Index bytes = own.coef.scalar == Scalar::float32 ? 4 : 8;
    own.coef.values =
        static_cast<const char*>(own.coef.values) + group * n_outputs * own.coef.n_features * bytes;
    own.intercept += group * n_outputs;
    if (!code_) {
      LogisticModelView lines;
      lines.coef = own.coef, lines.intercept = own.intercept;
      return function(lines);
    }
    own.code = &*code_;
    own.priors += Index{group} * code_->n_classes, own.lean += Index{group} * code_->n_classes;
    own.temperature = temperatures_[group], own.tail = tails_[group];
    return function(own);
  }

  int n_groups;
  Index n_outputs;

 private:
  CdaModelView first_;
  std::optional<Code> code_;
  const double *temperatures_ = nullptr, *tails_ = nullptr;
};

// Gives `width` results for each row.
template <class T, class Function>
auto by_group(Function function) {
  return [function](const py::handle& x, const py::handle& of_rows, const py::handle& models,
                    const py::handle& code, Index width, const py::handle& settings) {
    const Matrix matrix(x);
    const Stack stack(models, code, matrix.view().n_features);
    const detail::Groups groups = to_groups(of_rows, stack.n_groups, matrix.view());
    std::vector<T> results(matrix.view().n_rows * width);
    const auto apply = [&](int group, detail::Indices rows, const MatrixView& copy,
                           const Execution& execution) {
      const std::vector<T> own =
          stack.visit(group, [&](const auto& model) { return function(model, copy, execution); });
      if (static_cast<Index>(own.size()) != rows.size * width)
        throw std::invalid_argument("The groups' models do not fit the classes.");
      for (Index i = 0; i < rows.size; ++i)
        std::copy_n(&own[i * width], width, &results[rows[i] * width]);
    };
    without_gil(settings, [&](auto& execution) {
      detail::route_rows(matrix.view(), groups, stack.n_outputs, execution, apply);
    });
    return to_array(std::move(results), {matrix.view().n_rows, width});
  };
}

}  // namespace

void bind_groups(py::module_& module) {
  module.def("fit_groups", &fit_groups);
  module.def("pooling_scales", &pooling_scales);
  module.def("predict_by_group",
             by_group<std::int32_t>([](auto&... all) { return predict(all...); }));
  module.def("predict_proba_by_group",
             by_group<double>([](auto&... all) { return predict_proba(all...); }));
  module.def("decision_function_by_group",
             by_group<double>([](auto&... all) { return decision_function(all...); }));
}

}  // namespace centroda::bindings
