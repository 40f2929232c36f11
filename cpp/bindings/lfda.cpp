#include "centroda/lfda_proto.hpp"
#include "module.hpp"

namespace centroda::bindings {
namespace {

Index length(const py::handle& array) { return static_cast<Index>(py::len(array)); }

py::array rows_of(std::vector<double> values, Index width) {
  const Index height = width > 0 ? static_cast<Index>(values.size()) / width : 0;
  if (height == 0) return py::array_t<double>(std::vector<py::ssize_t>{0, width});
  return to_array(std::move(values), {height, width});
}

template <class Options>
Options take_scatter(detail::OptionReader& in) {
  Options options;
  in.take_choice("affinity", options.affinity,
                 {{"local", Affinity::local},
                  {"uniform", Affinity::uniform},
                  {"fixed_width", Affinity::fixed_width}});
  in.take_number("gamma", options.gamma);
  in.take_number("n_neighbors", options.n_neighbors);
  in.take_number("shrinkage", options.shrinkage);
  in.take_number("n_components", options.n_components);
  in.take_survey(options);
  return options;
}

template <class Fit, class Options>
auto fit_without_gil(Fit fit, const py::handle& x, const py::handle& labels, const Options& options,
                     const py::handle& settings, LfdaSummary& summary) {
  const Matrix matrix(x);
  const auto* classes = data_of<std::int32_t>(labels, matrix.view().n_rows, "labels");
  const Lapack lapack = scipy_lapack();
  return without_gil(settings, [&](const Execution& execution) {
    return fit(matrix.view(), classes, lapack, options, execution, &summary);
  });
}

py::tuple fit_embedding(const py::handle& x, const py::handle& labels, const py::handle& given,
                        const py::handle& settings) {
  detail::OptionReader in = to_options(given);
  auto options = take_scatter<LfdaOptions>(in);
  in.take_choice("embedding", options.embedding,
                 {{"plain", Embedding::plain},
                  {"weighted", Embedding::weighted},
                  {"orthonormal", Embedding::orthonormal}});
  LfdaSummary summary;
  LfdaModel model = fit_without_gil(fit_lfda, x, labels, options, settings, summary);
  const auto n_features = static_cast<Index>(model.mean.size());
  return py::make_tuple(to_dict(summary), to_array(std::move(model.mean)),
                        rows_of(std::move(model.components), n_features),
                        to_array(std::move(model.eigenvalues)));
}

py::tuple fit_classifier(const py::handle& x, const py::handle& labels, const py::handle& given,
                         const py::handle& settings) {
  detail::OptionReader in = to_options(given);
  auto options = take_scatter<LfdProtoOptions>(in);
  in.take_number("automatic_shrinkage", options.automatic_shrinkage);
  if (in.take_if_text("prototypes", "local")) options.prototypes = Prototypes::local;
  in.take_choice("normalize", options.normalize,
                 {{"never", Normalize::never},
                  {"length", Normalize::length},
                  {"centred", Normalize::centred}});
  LfdaSummary summary;
  LfdProtoModel model = fit_without_gil(fit_lfd_proto, x, labels, options, settings, summary);
  const LfdProtoView sizes = model.view();
  return py::make_tuple(to_dict(summary), to_array(std::move(model.mean)),
                        rows_of(std::move(model.weights), sizes.n_features),
                        to_array(std::move(model.biases)), to_array(std::move(model.class_offsets)),
                        rows_of(std::move(model.components), sizes.n_features),
                        rows_of(std::move(model.embedded_support), sizes.n_components),
                        to_array(std::move(model.origin)), to_array(std::move(model.scales)),
                        model.temperature);
}

template <class Real>
py::array embed_as(const LfdaView& model, const MatrixView& x, const py::handle& settings) {
  py::array_t<Real> embedded({x.n_rows, model.n_components});
  Real* out = embedded.mutable_data();
  without_gil(settings, [&](const Execution& execution) { transform(model, x, out, execution); });
  return std::move(embedded);
}

py::array embed(const py::handle& x, const py::handle& mean, const py::handle& components,
                const py::handle& settings) {
  LfdaView model{length(mean), length(components)};
  model.mean = data_of<double>(mean, model.n_features, "mean_");
  model.components =
      data_of<double>(components, model.n_components * model.n_features, "components_");
  const Matrix matrix(x);
  const auto run = matrix.view().scalar == Scalar::float64 ? embed_as<double> : embed_as<float>;
  return run(model, matrix.view(), settings);
}

// The probabilities at a temperature, or without one the scores.
py::array score(const py::handle& x, const py::handle& mean, const py::handle& weights,
                const py::handle& biases, const py::handle& class_offsets,
                const py::handle& components, const py::handle& embedded_support,
                const py::handle& origin, const py::handle& scales,
                std::optional<double> temperature, const py::handle& settings) {
  const Index n_features = length(mean), n_terms = length(biases);
  LfdProtoView model{n_features, n_terms, 0, length(components)};
  model.mean = data_of<double>(mean, n_features, "mean");
  model.weights = data_of<double>(weights, n_terms * n_features, "weights");
  model.biases = data_of<double>(biases, n_terms, "biases");
  if (model.n_components > 0) {
    model.n_classes = length(class_offsets) - 1;
    model.n_support = n_terms;
    model.class_offsets = data_of<Index>(class_offsets, model.n_classes + 1, "class_offsets");
    model.components = data_of<double>(components, model.n_components * n_features, "components");
    model.embedded_support =
        data_of<double>(embedded_support, n_terms * model.n_components, "embedded_support");
  }
  if (length(origin) > 0) {
    model.origin = data_of<double>(origin, n_features, "origin");
    model.scales = data_of<double>(scales, n_features, "scales");
  }
  model.temperature = temperature.value_or(1);
  const Matrix matrix(x);
  std::vector<double> scores = without_gil(settings, [&](const Execution& execution) {
    return temperature ? prototype_probabilities(model, matrix.view(), execution)
                       : prototype_scores(model, matrix.view(), execution);
  });
  return rows_of(std::move(scores), model.n_classes);
}

}  // namespace

py::dict to_dict(const LfdaSummary& summary) {
  return py::dict(
      "all_rows_equal"_a = summary.all_rows_equal, "same_centroid"_a = summary.same_centroid,
      "feature_scales"_a = to_array(summary.feature_scales), "shrinkage"_a = summary.shrinkage,
      "outliers"_a = to_dict(summary.wild_rows), "mixed_units"_a = summary.mixed_units);
}

void bind_lfda(py::module_& module) {
  module.def("fit_lfda", &fit_embedding);
  module.def("lfda_transform", &embed);
  module.def("fit_lfd_proto", &fit_classifier);
  module.def("prototype_scores", &score);
}

}  // namespace centroda::bindings
