// From the entries of a model file to names and linear models.

#include <fstream>
#include <utility>

#include "model_file/entry_writer.hpp"
#include "model_file/memory_stream.hpp"
#include "model_file/section.hpp"

namespace centroda {

using detail::kAny;
using detail::Section;

ModelFile::ModelFile(const std::filesystem::path& path)
    : state_(std::make_unique<State>(std::make_unique<std::ifstream>(path, std::ios::binary),
                                     detail::title_of(path))) {}
ModelFile::ModelFile(std::unique_ptr<std::istream> stream)
    : state_(std::make_unique<State>(std::move(stream), "the model")) {}
ModelFile::ModelFile(const void* bytes, std::size_t n_bytes)
    : ModelFile(bytes != nullptr ? std::make_unique<detail::MemoryStream>(bytes, n_bytes)
                                 : nullptr) {}
ModelFile::ModelFile(ModelFile&&) noexcept = default;
ModelFile& ModelFile::operator=(ModelFile&&) noexcept = default;
ModelFile::~ModelFile() = default;

Index ModelFile::n_models() const { return state_->n_models; }

std::string ModelFile::estimator(Index position) { return state_->section(position).estimator(); }

ModelNames ModelFile::names(Index position) {
  const Section whole = state_->section(position);
  const Section in = whole.has("pooled/estimator") ? whole.inside("pooled/") : whole;
  ModelNames result;
  if (in.has("class_names")) result.classes = in.texts("class_names", {kAny});
  if (in.has("feature_names")) result.features = in.texts("feature_names", {in.n_features()});
  return result;
}

CdaModel ModelFile::cda(Index position) {
  const Section in = state_->section(position);
  in.expect("CDAClassifier");
  return read_cda(in, "coef", in.n_features());
}

LogisticModel ModelFile::logistic(Index position) {
  const Section in = state_->section(position);
  in.expect("LogisticCDAClassifier");
  return read_logistic(in);
}

CdaModel detail::read_cda(const Section& in, const char* coef, Index n_features) {
  CdaModel model;
  model.n_features = n_features;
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
    in.refuse_file(error.what());
  }
  model.temperature = in.numbers("temperature", {}).front();
  model.priors = in.numbers("priors", {code.n_classes});
  if (in.has("tail")) model.tail = in.numbers("tail", {}).front();
  if (in.has("lean")) model.lean = in.numbers("lean", {code.n_classes});
  model.coef = in.reals(coef, {n_problems, n_features});
  return model;
}

LogisticModel detail::read_logistic(const Section& in) {
  const bool multi_label = in.has("multi_label");
  const Index n_features = in.n_features();
  const Index n_classes = multi_label ? in.n_class_names() : in.n_classes();
  in.require(n_classes > 0, "Its model has no labels.");
  const Index n_outputs = n_classes == 2 && !multi_label ? 1 : n_classes;
  return {n_features, in.reals("coef", {n_outputs, n_features}),
          in.numbers("intercept", {n_outputs}), multi_label};
}

}  // namespace centroda
