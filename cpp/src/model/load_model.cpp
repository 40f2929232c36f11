// From the entries of a model file to models.

#include <algorithm>
#include <fstream>
#include <limits>
#include <utility>

#include "centroda/model_file.hpp"
#include "model/entry_reader.hpp"
#include "model/entry_writer.hpp"

namespace centroda {
namespace {

using detail::EntryReader;

constexpr Index kAny = EntryReader::kAnyLength;

template <class T>
Index length(const std::vector<T>& values) {
  return static_cast<Index>(values.size());
}

// The entries of one model.
class Section {
 public:
  Section(EntryReader& reader, std::string prefix) : reader_(reader), prefix_(std::move(prefix)) {}

  bool has(const char* name) const { return reader_.has(prefix_ + name); }
  bool has_floats(const char* name) const { return reader_.has(prefix_ + name, "f4"); }

  template <class T = double>
  std::vector<T> numbers(const char* name, const EntryReader::Shape& shape) const {
    return reader_.numbers<T>(prefix_ + name, shape);
  }
  std::vector<std::string> texts(const char* name, const EntryReader::Shape& shape) const {
    return reader_.texts(prefix_ + name, shape);
  }

  std::string estimator() const { return texts("estimator", {}).front(); }
  void expect(const std::string& wanted) const {
    const std::string found = estimator();
    require(found == wanted, "It holds the estimator " + found + ", not " + wanted + ".");
  }

  Index n_features() const {
    const Index count = numbers<Index>("n_features", {}).front();
    require(count > 0, "Its model has no features.");
    return count;
  }
  int n_classes() const {
    const Index count = length(texts("class_names", {kAny}));
    require(count >= 2 && count <= std::numeric_limits<int>::max(),
            "Its model has fewer than two classes, or too many.");
    return static_cast<int>(count);
  }

  void require(bool holds, const std::string& cause) const {
    if (!holds) reader_.refuse_file(cause);
  }

 private:
  EntryReader& reader_;
  std::string prefix_;
};

}  // namespace

struct ModelFile::State {
  EntryReader reader;
  Index n_models = 1;

  State(std::unique_ptr<std::istream> stream, std::string title)
      : reader(std::move(stream), std::move(title)) {
    if (reader.has("n_models")) n_models = reader.numbers<Index>("n_models", {}).front();
    if (n_models < 1 || n_models > reader.n_entries()) {
      reader.refuse_file("It has " + std::to_string(reader.n_entries()) + " entries, but claims " +
                         std::to_string(n_models) + " models.");
    }
  }

  Section section(Index position) {
    if (position < 0 || position >= n_models) {
      throw std::invalid_argument("position=" + std::to_string(position) + " must be from 0 to " +
                                  std::to_string(n_models - 1) + ".");
    }
    return {reader, reader.has("n_models") ? std::to_string(position) + "/" : ""};
  }
};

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
  if (in.has_floats("coef")) {
    model.coef = in.numbers<float>("coef", {n_problems, model.n_features});
  } else {
    model.coef = in.numbers("coef", {n_problems, model.n_features});
  }
  return model;
}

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

}  // namespace centroda
