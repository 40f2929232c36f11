// LFDA's models as entries of a model file, and back.

#include <algorithm>

#include "model/names.hpp"
#include "model/section.hpp"
#include "runtime/errors.hpp"

namespace centroda {

using detail::EntryWriter;
using detail::kAny;
using detail::length;
using detail::refuse;
using detail::Section;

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
  const Index n_features = in.n_features(), n_classes = in.n_classes();
  const bool local = in.has("class_offsets");
  LfdProtoModel model;
  model.mean = in.numbers("mean", {n_features});
  model.biases = in.numbers("biases", {local ? kAny : n_classes});
  const Index n_terms = length(model.biases);
  model.weights = in.numbers("weights", {n_terms, n_features});
  if (in.has("temperature")) model.temperature = in.numbers("temperature", {}).front();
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

void save(const LfdaModel& model, const std::filesystem::path& path, const ModelNames& names) {
  const LfdaView sizes = model.view();
  EntryWriter out;
  add_identity(out, "LFDA", sizes.n_features, names);
  out.add_number("parameters.n_components", sizes.n_components);
  out.add_numbers("mean", model.mean);
  out.add_numbers("components", model.components, {sizes.n_components, sizes.n_features});
  out.add_numbers("eigenvalues", model.eigenvalues);
  out.write(path);
}

void save(const LfdProtoModel& model, const std::filesystem::path& path, const ModelNames& names) {
  const LfdProtoView sizes = model.view();
  if (sizes.n_features < 1 || sizes.n_classes < 2) {
    refuse("The model has ", sizes.n_features, " features and ", sizes.n_classes,
           " classes; it needs one feature and two classes.");
  }
  const auto n_terms = static_cast<Index>(model.biases.size());
  EntryWriter out;
  add_identity(out, "LFDProtoClassifier", sizes.n_features, names);
  out.add_numbers("mean", model.mean);
  out.add_numbers("weights", model.weights, {n_terms, sizes.n_features});
  out.add_numbers("biases", model.biases);
  out.add_number("temperature", model.temperature);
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
  write_classifier(out, sizes.n_classes, names, path);
}

}  // namespace centroda
