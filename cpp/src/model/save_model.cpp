// From CDA models to the entries of a model file.

#include "model/names.hpp"

namespace centroda {

using detail::EntryWriter;

void save(const CdaModel& model, const std::filesystem::path& path, const ModelNames& names) {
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
  write_classifier(out, model.code.n_classes, names, path);
}

}  // namespace centroda
