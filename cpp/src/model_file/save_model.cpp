// From linear models to the entries of a model file.

#include "model_file/names.hpp"
#include "runtime/errors.hpp"

namespace centroda {

using detail::Destination;
using detail::EntryWriter;

namespace {

void write(const CdaModel& model, Destination destination, const ModelNames& names) {
  check(model.code);
  const MatrixView coef = CdaModelView(model).coef;
  EntryWriter out;
  add_identity(out, "CDAClassifier", model.n_features, names);
  out.add_numbers("intercept", model.intercept);
  out.add_numbers("code.offsets", model.code.offsets);
  out.add_numbers("code.classes", model.code.classes);
  out.add_numbers("code.signs", model.code.signs);
  out.add_number("temperature", model.temperature);
  out.add_numbers("priors", model.priors);
  out.add_number("tail", model.tail);
  if (!model.lean.empty()) out.add_numbers("lean", model.lean);
  std::visit(
      [&](const auto& values) { out.add_numbers("coef", values, {coef.n_rows, coef.n_features}); },
      model.coef);
  write_classifier(out, model.code.n_classes, names, destination);
}

void write(const LogisticModel& model, Destination destination, const ModelNames& names) {
  const LogisticModelView view(model);
  const Index n_outputs = view.coef.n_rows;
  if (n_outputs == 0 || (n_outputs == 2 && !model.multi_label)) {
    detail::refuse("The model has ", n_outputs,
                   " outputs. Two classes have one, and more have one each.");
  }
  EntryWriter out;
  add_identity(out, "LogisticCDAClassifier", model.n_features, names);
  out.add_numbers("intercept", model.intercept);
  if (model.multi_label) out.add_number("multi_label", Index{1});
  std::visit(
      [&](const auto& values) { out.add_numbers("coef", values, {n_outputs, model.n_features}); },
      model.coef);
  write_classifier(out, view.n_classes(), names, destination);
}

}  // namespace

void save(const CdaModel& model, const std::filesystem::path& path, const ModelNames& names) {
  write(model, &path, names);
}
void save(const CdaModel& model, std::ostream& stream, const ModelNames& names) {
  write(model, &stream, names);
}

void save(const LogisticModel& model, const std::filesystem::path& path, const ModelNames& names) {
  write(model, &path, names);
}
void save(const LogisticModel& model, std::ostream& stream, const ModelNames& names) {
  write(model, &stream, names);
}

}  // namespace centroda
