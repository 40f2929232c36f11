// Python holds the model as tuples of arrays, in the order of the C++ fields. No call changes them.

#include "centroda/detail/inspection.hpp"
#include "centroda/incremental_proto.hpp"
#include "module.hpp"

namespace centroda::bindings {
namespace {

FeatureMapView map_of(const py::tuple& fields) {
  const auto [count, n_features] = fields[1].attr("shape").cast<std::pair<Index, Index>>();
  return {n_features, fields[0].cast<bool>(), count,
          data_of<double>(fields[1], count * n_features, "random_directions")};
}

ClassStatistics statistics_of(const py::tuple& fields) {
  return {to_vector(fields[0]), to_vector(fields[1]), to_vector(fields[2]),
          fields[3].cast<double>()};
}

py::tuple to_tuple(ClassStatistics statistics, Index width) {
  const auto n_classes = static_cast<Index>(statistics.counts.size());
  return py::make_tuple(to_array(std::move(statistics.counts)),
                        to_array(std::move(statistics.means), {n_classes, width}),
                        to_array(std::move(statistics.scatter), {width, width}),
                        statistics.dropped_freedom);
}

py::array draw_directions(Index n_features, Index count, std::uint64_t seed) {
  return to_array(make_feature_map(n_features, false, count, seed).random_directions,
                  {count, n_features});
}

py::tuple add(const py::tuple& before, const py::tuple& map_fields, const py::handle& x,
              const py::handle& labels, const py::handle& weights, const py::handle& settings) {
  const FeatureMapView map = map_of(map_fields);
  const Matrix matrix(x);
  const Index n_rows = matrix.view().n_rows;
  const auto* classes = data_of<std::int32_t>(labels, n_rows, "labels");
  const auto* row_weights = optional_data_of<double>(weights, n_rows, "weights");
  const Lapack lapack = scipy_lapack();
  ClassStatistics statistics = statistics_of(before);
  statistics = without_gil(settings, [&](const Execution& execution) {
    return add_rows(std::move(statistics), map, matrix.view(), classes, row_weights, lapack,
                    execution);
  });
  return to_tuple(std::move(statistics), map.width());
}

py::dict inspect(const py::handle& x, const py::handle& labels, const py::handle& weights,
                 const py::handle& settings) {
  const Matrix matrix(x);
  const Index n_rows = matrix.view().n_rows;
  const auto* classes = data_of<std::int32_t>(labels, n_rows, "labels");
  const auto* row_weights = optional_data_of<double>(weights, n_rows, "weights");
  return to_dict(without_gil(settings, [&](const Execution& execution) {
    LfdaSummary summary;
    detail::lfda::inspect_batch(matrix.view(), classes, row_weights, execution, summary);
    return summary;
  }));
}

py::tuple drop(const py::tuple& before, Index label) {
  ClassStatistics statistics = statistics_of(before);
  const auto n_classes = static_cast<Index>(statistics.counts.size());
  const auto n_values = static_cast<Index>(statistics.means.size());
  drop_class(statistics, label);
  return to_tuple(std::move(statistics), n_values / n_classes);
}

py::tuple solve(const py::tuple& fields, std::optional<double> shrinkage,
                const py::handle& settings) {
  const ClassStatistics statistics = statistics_of(fields);
  const Lapack lapack = scipy_lapack();
  LfdaSummary summary;
  LfdProtoModel model = without_gil(settings, [&](const Execution& execution) {
    return solve_prototypes(statistics, lapack, shrinkage, execution, &summary);
  });
  const LfdProtoView sizes = model.view();
  return py::make_tuple(to_dict(summary), to_array(std::move(model.mean)),
                        to_array(std::move(model.weights), {sizes.n_classes, sizes.n_features}),
                        to_array(std::move(model.biases)), model.temperature);
}

py::array score_mapped(const py::tuple& map_fields, const py::tuple& fields, const py::handle& x,
                       bool as_probabilities, const py::handle& settings) {
  const FeatureMapView map = map_of(map_fields);
  LfdProtoView model{map.width(), static_cast<Index>(py::len(fields[2]))};
  model.mean = data_of<double>(fields[0], model.n_features, "mean");
  model.weights = data_of<double>(fields[1], model.n_classes * model.n_features, "weights");
  model.biases = data_of<double>(fields[2], model.n_classes, "biases");
  model.temperature = fields[3].cast<double>();
  const Matrix matrix(x);
  std::vector<double> values = without_gil(settings, [&](const Execution& execution) {
    return as_probabilities ? mapped_probabilities(map, model, matrix.view(), execution)
                            : mapped_scores(map, model, matrix.view(), execution);
  });
  return to_array(std::move(values), {matrix.view().n_rows, model.n_classes});
}

}  // namespace

void bind_incremental(py::module_& module) {
  module.def("random_directions", &draw_directions);
  module.def("add_rows", &add);
  module.def("inspect_batch", &inspect);
  module.def("drop_class", &drop);
  module.def("solve_prototypes", &solve);
  module.def("mapped_scores", &score_mapped);
}

}  // namespace centroda::bindings
