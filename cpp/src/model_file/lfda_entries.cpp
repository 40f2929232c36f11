// LFDA and the prototype classifiers as entries of a model file, and back.

#include <algorithm>

#include "lfda/feature_map.hpp"
#include "model_file/names.hpp"
#include "model_file/section.hpp"
#include "runtime/errors.hpp"

namespace centroda {

namespace lfda = detail::lfda;

using detail::Destination;
using detail::EntryWriter;
using detail::kAny;
using detail::length;
using detail::refuse;
using detail::Section;

namespace {

// What all prototypes have. `n_terms` may be kAny.
LfdProtoModel read_terms(const Section& in, Index n_terms, Index n_features) {
  LfdProtoModel model;
  model.mean = in.numbers("mean", {n_features});
  model.biases = in.numbers("biases", {n_terms});
  model.weights = in.numbers("weights", {length(model.biases), n_features});
  if (in.has("temperature")) model.temperature = in.numbers("temperature", {}).front();
  return model;
}

void add_terms(EntryWriter& out, const LfdProtoModel& model) {
  out.add_numbers("mean", model.mean);
  out.add_numbers("weights", model.weights, {length(model.biases), length(model.mean)});
  out.add_numbers("biases", model.biases);
  out.add_number("temperature", model.temperature);
}

}  // namespace

LfdaModel ModelFile::lfda(Index position) {
  const Section in = state_->section(position);
  in.expect("LFDA");
  LfdaModel model;
  model.mean = in.numbers("mean", {in.n_features()});
  model.eigenvalues = in.numbers("eigenvalues", {kAny});
  in.require(!model.eigenvalues.empty(), "Its model has no components.");
  model.components = in.numbers("components", {length(model.eigenvalues), length(model.mean)});
  return model;
}

LfdProtoModel ModelFile::lfd_proto(Index position) {
  const Section in = state_->section(position);
  in.expect("LFDProtoClassifier");
  return read_lfd_proto(in);
}

LfdProtoModel detail::read_lfd_proto(const Section& in) {
  const Index n_features = in.n_features(), n_classes = in.n_classes();
  const bool local = in.has("class_offsets");
  LfdProtoModel model = read_terms(in, local ? kAny : n_classes, n_features);
  const Index n_terms = length(model.biases);
  if (in.has("origin")) {
    model.origin = in.numbers("origin", {n_features});
    model.scales = in.numbers("scales", {n_features});
  }
  if (!local) return model;

  const auto& offsets = model.class_offsets = in.numbers<Index>("class_offsets", {n_classes + 1});
  in.require(offsets.front() == 0 && offsets.back() == n_terms &&
                 std::is_sorted(offsets.begin(), offsets.end()),
             "Its class_offsets do not rise from 0 to " + std::to_string(n_terms) + ".");
  model.components = in.numbers("components", {kAny, n_features});
  in.require(!model.components.empty(), "Its local prototypes have no components.");
  model.embedded_support =
      in.numbers("embedded_support", {n_terms, length(model.components) / n_features});
  return model;
}

IncrementalProtoModel ModelFile::incremental_proto(Index position) {
  const Section in = state_->section(position);
  in.expect("IncrementalProtoClassifier");
  IncrementalProtoModel model = read_mapped_prototypes(in);
  const Index width = model.map.view().width(), n_classes = length(model.prototypes.biases);
  model.statistics = {
      in.numbers("class_counts", {n_classes}), in.numbers("class_means", {n_classes, width}),
      in.numbers("scatter", {width, width}), in.numbers("dropped_freedom", {}).front()};
  return model;
}

IncrementalProtoModel detail::read_mapped_prototypes(const Section& in) {
  const Index n_features = in.n_features(), n_classes = in.n_class_names();
  in.require(n_classes > 0, "Its model has no classes.");
  IncrementalProtoModel model;
  model.map = {n_features, in.numbers<std::int8_t>("unit_length", {}).front() != 0,
               in.numbers("random_directions", {kAny, n_features})};
  model.prototypes = read_terms(in, n_classes, model.map.view().width());
  return model;
}

namespace {

void write(const LfdaModel& model, Destination destination, const ModelNames& names) {
  const LfdaView sizes = model.view();
  EntryWriter out;
  add_identity(out, "LFDA", sizes.n_features, names);
  out.add_number("parameters.n_components", sizes.n_components);
  out.add_numbers("mean", model.mean);
  out.add_numbers("components", model.components, {sizes.n_components, sizes.n_features});
  out.add_numbers("eigenvalues", model.eigenvalues);
  out.write(destination);
}

void write(const LfdProtoModel& model, Destination destination, const ModelNames& names) {
  const LfdProtoView sizes = model.view();
  if (sizes.n_features < 1 || sizes.n_classes < 2) {
    refuse("The model has ", sizes.n_features, " features and ", sizes.n_classes,
           " classes; it needs one feature and two classes.");
  }
  const auto n_terms = static_cast<Index>(model.biases.size());
  EntryWriter out;
  add_identity(out, "LFDProtoClassifier", sizes.n_features, names);
  add_terms(out, model);
  if (!model.origin.empty()) {
    out.add_numbers("origin", model.origin);
    out.add_numbers("scales", model.scales);
  }
  if (sizes.n_components > 0) {
    out.add_texts("parameters.prototypes", {"local"}, {});
    out.add_numbers("class_offsets", model.class_offsets);
    out.add_numbers("components", model.components, {sizes.n_components, sizes.n_features});
    out.add_numbers("embedded_support", model.embedded_support, {n_terms, sizes.n_components});
  }
  write_classifier(out, sizes.n_classes, names, destination);
}

void write(const IncrementalProtoModel& model, Destination destination, const ModelNames& names) {
  const FeatureMapView map = model.map.view();
  const LfdProtoView sizes = model.prototypes.view();
  const ClassStatistics& statistics = model.statistics;
  const Index width = lfda::width_of(statistics), n_classes = length(statistics.counts);
  if (map.width() != width || sizes.n_features != width || sizes.n_classes != n_classes ||
      sizes.n_components > 0 || sizes.origin != nullptr) {
    refuse("The model's map, statistics and prototypes disagree. Call solve_prototypes first.");
  }
  EntryWriter out;
  add_identity(out, "IncrementalProtoClassifier", map.n_features, names);
  if (map.unit_length) out.add_texts("parameters.normalize", {"length"}, {});
  out.add_number("parameters.n_random_features", map.n_random_features);
  out.add_number("unit_length", static_cast<std::int8_t>(map.unit_length));
  out.add_numbers("random_directions", model.map.random_directions,
                  {map.n_random_features, map.n_features});
  out.add_numbers("class_counts", statistics.counts);
  out.add_numbers("class_means", statistics.means, {n_classes, width});
  out.add_numbers("scatter", statistics.scatter, {width, width});
  out.add_number("dropped_freedom", statistics.dropped_freedom);
  add_terms(out, model.prototypes);
  write_classifier(out, n_classes, names, destination);
}

}  // namespace

void save(const LfdaModel& model, const std::filesystem::path& path, const ModelNames& names) {
  write(model, &path, names);
}
void save(const LfdaModel& model, std::ostream& stream, const ModelNames& names) {
  write(model, &stream, names);
}

void save(const LfdProtoModel& model, const std::filesystem::path& path, const ModelNames& names) {
  write(model, &path, names);
}
void save(const LfdProtoModel& model, std::ostream& stream, const ModelNames& names) {
  write(model, &stream, names);
}

void save(const IncrementalProtoModel& model, const std::filesystem::path& path,
          const ModelNames& names) {
  write(model, &path, names);
}
void save(const IncrementalProtoModel& model, std::ostream& stream, const ModelNames& names) {
  write(model, &stream, names);
}

}  // namespace centroda
