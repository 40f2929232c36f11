// The fit of every linear model, on local rows or on a cluster.

#include <limits>
#include <map>

#include "centroda/detail/survey.hpp"
#include "module.hpp"

namespace centroda::bindings {
namespace {

py::object array_or_none(std::vector<double> values) {
  if (values.empty()) return py::none();
  return to_array(std::move(values));
}

// The model's and the summary's arrays, by name.
py::dict result_of(detail::LinearFit fit) {
  CdaModel& model = fit.model;
  CdaSummary& summary = fit.summary;
  std::vector<double> scores, angles, p_values;
  std::vector<std::int64_t> n_iter;
  std::vector<std::int8_t> stop_reasons;
  for (const ProblemSummary& problem : summary.problems) {
    scores.insert(scores.end(), problem.scores.begin(), problem.scores.end());
    angles.insert(angles.end(), problem.angles.begin(), problem.angles.end());
    n_iter.push_back(static_cast<std::int64_t>(problem.scores.size()));
    stop_reasons.push_back(static_cast<std::int8_t>(problem.stop_reason));
    p_values.push_back(problem.p_value.value_or(std::numeric_limits<double>::quiet_NaN()));
  }
  py::dict result;
  const auto put = [&](const char* name, auto& values) {
    result[name] = to_array(std::move(values));
  };
  const auto n_outputs = static_cast<Index>(model.intercept.size());
  std::visit(
      [&](auto& all) { result["coef"] = to_array(std::move(all), {n_outputs, model.n_features}); },
      model.coef);
  put("intercept", model.intercept);
  put("scores", scores);
  put("n_iter", n_iter);
  put("stop_reasons", stop_reasons);
  result["feature_scales"] = array_or_none(std::move(summary.feature_scales));
  result["outliers"] = to_dict(summary.wild_rows);
  result["penalty_swamps_weights"] = summary.penalty_swamps_weights;
  result["unfinished"] = (fit.flags & (detail::kUnfinished | detail::kStalled)) != 0;
  result["alpha"] = summary.alpha;
  result["C"] = fit.C;
  result["objective"] = summary.objective;
  result["gap"] = summary.gap;
  result["alphas"] = array_or_none(std::move(fit.alphas));
  result["search_scores"] = array_or_none(std::move(fit.search_scores));
  if (model.code.n_classes == 0) return result;

  result["code"] =
      py::make_tuple(to_array(std::move(model.code.signs)), to_array(std::move(model.code.classes)),
                     to_array(std::move(model.code.offsets)));
  result["temperature"] = model.temperature;
  result["tail"] = model.tail;
  result["lean"] = array_or_none(std::move(model.lean));
  result["class_costs_cancelled"] = summary.class_costs_cancelled;
  put("priors", model.priors);
  put("angles", angles);
  put("p_values", p_values);
  return result;
}

py::list fit(const py::handle& x, const py::handle& given, const py::handle& settings) {
  const detail::FitRequest request = to_request(given, x.attr("shape")[py::int_(0)].cast<Index>());
  const auto on = [&](const auto& rows) {
    return without_gil(settings,
                       [&](auto& execution) { return detail::fit(rows, request, execution); });
  };
  py::list results;
  std::map<const void*, py::object> deviations{{nullptr, py::none()}};
  for (auto& one : py::hasattr(x, "exchange") ? on(to_cluster(x)) : on(Matrix(x).view())) {
    py::object& shared = deviations[one.deviations.get()];
    if (!shared) shared = to_array(*one.deviations);
    py::dict result = result_of(std::move(one));
    result["deviations"] = shared;
    results.append(result);
  }
  return results;
}

py::tuple find_feature_scales(const py::handle& x, const py::handle& target,
                              const py::handle& options, const py::handle& settings) {
  detail::SurveyOptions chosen;
  to_options(options).take_survey(chosen);
  const Matrix matrix(x);
  const Target classes = to_target(target, matrix.view().n_rows);
  detail::SurveyResult found = without_gil(settings, [&](const Execution& execution) {
    return detail::checked_survey(matrix.view(), classes, chosen, execution);
  });
  return py::make_tuple(to_array(std::move(found.mean)), to_array(std::move(found.scale)),
                        found.total_variance, to_dict(found.wild_rows),
                        array_or_none(std::move(found.weights)), found.used_labels);
}

}  // namespace

detail::FitRequest to_request(const py::handle& given, Index n_rows) {
  detail::OptionReader options = to_options(given.attr("options"));
  detail::FitRequest request{take_linear(options)};
  request.alphas = given.attr("alphas").cast<std::vector<double>>();
  request.Cs = given.attr("Cs").cast<std::vector<double>>();
  request.finds_path = given.attr("finds_path").cast<bool>();
  request.gives_deviations = std::holds_alternative<LogisticOptions>(request.options);
  request.is_table = given.attr("is_table").cast<bool>();
  request.is_kernel = given.attr("is_kernel").cast<bool>();
  for (const py::handle target : given.attr("targets")) {
    detail::Task& task = request.tasks.emplace_back(detail::Task{
        to_target(target, n_rows), target.attr("class_weights").cast<std::vector<double>>()});
    task.priors = target.attr("priors").cast<std::vector<double>>();
    task.groups = optional_data_of<std::int32_t>(target.attr("groups"), n_rows, "groups");
    if (request.is_table) task.positives = to_indices(target.attr("positives"));
    if (const py::object start = target.attr("start"); !start.is_none()) {
      task.start = to_model(start[py::int_(0)], start[py::int_(1)]);
    }
    for (const py::handle split : target.attr("splits")) {
      task.splits.push_back({data_of<std::uint32_t>(split.attr("training"), n_rows, "A split"),
                             data_of<std::uint32_t>(split.attr("test"), n_rows, "A split")});
    }
    if (target.attr("scorer").is_none()) continue;
    task.scorer = [target](int place, int split, int step, detail::LinearFit fit) {
      const py::gil_scoped_acquire gil;
      return target.attr("scorer")(place, split, step, result_of(std::move(fit))).cast<double>();
    };
  }
  return request;
}

detail::OptionReader to_options(const py::handle& options) {
  detail::NamedOptions values;
  for (const auto [name, value] : options.cast<py::dict>()) {
    if (!value.is_none())
      values[name.cast<std::string>()] = value.cast<detail::NamedOptions::mapped_type>();
  }
  return detail::OptionReader(std::move(values));
}

decltype(detail::FitRequest::options) take_linear(detail::OptionReader& in) {
  if (in.take_if_text("model", "logistic")) return in.take_logistic();
  CdaOptions options = in.take_cda();
  in.take_number("n_null", options.n_null);
  return options;
}

py::object to_dict(const std::optional<WildRows>& found) {
  if (!found) return py::none();
  return py::dict("count"_a = found->count, "row"_a = found->row, "feature"_a = found->feature,
                  "value"_a = found->value, "left_out"_a = found->left_out,
                  "rows"_a = to_array(found->rows));
}

std::variant<Coding, Code> to_coding(const py::handle& coding) {
  if (coding.is_none()) return Coding::one_vs_one;
  if (!py::isinstance<py::str>(coding)) return to_code(coding);
  return coding.cast<std::string>() == "ovr" ? Coding::one_vs_rest : Coding::one_vs_one;
}

Target to_target(const py::handle& target, Index n_rows) {
  return {optional_data_of<std::int32_t>(target.attr("labels"), n_rows, "labels"),
          static_cast<int>(py::len(target.attr("classes"))),
          optional_data_of<double>(target.attr("weights"), n_rows, "weights"),
          to_coding(target.attr("coding"))};
}

detail::Indices to_indices(const py::handle& array) {
  const Index size = array.attr("size").cast<Index>();
  return {data_of<std::int32_t>(array, size, "A list of indices"), size};
}

void bind_fit(py::module_& module) {
  module.def("fit", &fit);
  module.def("feature_scales", &find_feature_scales);
  module.def("check_model",
             [](int n_classes, const py::handle& coding, Index n_features, bool wide) {
               const Target target{nullptr, n_classes, nullptr, to_coding(coding)};
               check_model_size(target, n_features, wide ? Scalar::float64 : Scalar::float32);
               if (const Code* code = std::get_if<Code>(&target.coding)) check(*code);
             });
}

}  // namespace centroda::bindings
