// From the entries of a model file to names and CDA models.

#include <fstream>
#include <utility>

#include "model/entry_writer.hpp"
#include "model/section.hpp"

namespace centroda {

using detail::kAny;
using detail::length;
using detail::Section;

ModelFile::ModelFile(const std::filesystem::path& path)
    : state_(std::make_unique<State>(std::make_unique<std::ifstream>(path, std::ios::binary),
                                     detail::title_of(path))) {}
ModelFile::ModelFile(std::unique_ptr<std::istream> stream)
    : state_(std::make_unique<State>(std::move(stream), "the model")) {}
ModelFile::ModelFile(ModelFile&&) noexcept = default;
ModelFile& ModelFile::operator=(ModelFile&&) noexcept = default;
ModelFile::~ModelFile() = default;

Index ModelFile::n_models() const { return state_->n_models; }

std::string ModelFile::estimator(Index position) { return state_->section(position).estimator(); }

ModelNames ModelFile::names(Index position) {
  const Section in = state_->section(position);
  ModelNames result;
  if (in.has("class_names")) result.classes = in.texts("class_names", {kAny});
  if (in.has("feature_names")) result.features = in.texts("feature_names", {in.n_features()});
  return result;
}

CdaModel ModelFile::cda(Index position) {
  const Section in = state_->section(position);
  in.expect("CDAClassifier");
  CdaModel model;
  model.n_features = in.n_features();
  model.intercept = in.numbers("intercept", {kAny});
  const Index n_problems = length(model.intercept);
  Code& code = model.code;
  code.n_classes = in.n_classes();
  code.offsets = in.numbers<Index>("code.offsets", {n_problems + 1});
  code.classes = in.numbers<std::int32_t>("code.classes", {kAny});
  code.signs = in.numbers<std::int8_t>("code.signs", {length(code.classes)});
  try {
    check(code);
  } catch (const std::invalid_argument& error) {
    state_->reader.refuse_file(error.what());
  }
  model.temperature = in.numbers("temperature", {}).front();
  model.priors = in.numbers("priors", {code.n_classes});
  if (in.has("tail")) model.tail = in.numbers("tail", {}).front();
  if (in.has("lean")) model.lean = in.numbers("lean", {code.n_classes});
  if (in.has_floats("coef")) {
    model.coef = in.numbers<float>("coef", {n_problems, model.n_features});
  } else {
    model.coef = in.numbers("coef", {n_problems, model.n_features});
  }
  return model;
}

}  // namespace centroda
