// The C API's loading, saving and predicting.

#include <fstream>
#include <utility>

#include "c_api/boundary.hpp"
#include "model_file/entry_writer.hpp"

using centroda::Index;
using centroda::ModelFileError;
using centroda::detail::create;
using centroda::detail::guarded;
using centroda::detail::not_null;

namespace {

std::filesystem::path path_of(const char* text) {
  return std::filesystem::u8path(not_null(text, "path"));
}

centroda_model model_in(centroda::ModelFile& file) {
  if (file.n_models() > 1) {
    throw ModelFileError("The file holds " + std::to_string(file.n_models()) +
                         " models, and the C API takes one. Save each by itself.");
  }
  return {{}, file.predictor(), file.names()};
}

// The bytes are those of the file that was checked, even if another has since taken its name.
centroda_model model_at(const std::filesystem::path& path) {
  const std::string failure = "Cannot load " + centroda::detail::title_of(path) + ": ";
  auto owner = std::make_unique<std::ifstream>(path, std::ios::binary);
  std::ifstream& stream = *owner;
  if (!stream) throw ModelFileError(failure + "It is missing, or cannot be read.");
  centroda::ModelFile file(std::move(owner));
  centroda_model model = model_in(file);
  const std::streamsize size = stream.seekg(0, std::ios::end).tellg();
  if (size > 0) model.bytes.resize(size);
  if (!stream.seekg(0).read(model.bytes.data(), size)) {
    throw ModelFileError(failure + "It cannot be read.");
  }
  return model;
}

const char* name_at(const std::vector<std::string>& names, Index place) {
  return place >= 0 && place < static_cast<Index>(names.size()) ? names[place].c_str() : nullptr;
}

// The view of X, if `capacity` values hold `width` results for each of its rows.
centroda::MatrixView rows_that_fit(const centroda_matrix* x, Index width, std::size_t capacity) {
  const centroda::MatrixView view = centroda::detail::view_of(x);
  if (view.n_rows > 0 && static_cast<std::uint64_t>(view.n_rows) > capacity / width) {
    centroda::detail::refuse("capacity=", capacity, " is too small for ", view.n_rows, " rows of ",
                             width, " results.");
  }
  return view;
}

}  // namespace

centroda_model centroda_model::from_bytes(std::string bytes) {
  centroda::ModelFile file(bytes.data(), bytes.size());
  centroda_model model = model_in(file);
  model.bytes = std::move(bytes);
  return model;
}

centroda_status centroda_load(const char* path, centroda_model** model) {
  return create(model, [&] { return model_at(path_of(path)); });
}

centroda_status centroda_load_bytes(const void* bytes, size_t n_bytes, centroda_model** model) {
  return create(model, [&] {
    return centroda_model::from_bytes(
        {static_cast<const char*>(not_null(bytes, "bytes")), n_bytes});
  });
}

centroda_status centroda_save(const centroda_model* model, const char* path) {
  return guarded(
      [&] { centroda::detail::replace_file(path_of(path), {not_null(model, "model")->bytes}); });
}

centroda_status centroda_model_bytes(const centroda_model* model, const void** bytes,
                                     size_t* n_bytes) {
  return guarded([&] {
    *not_null(bytes, "bytes") = not_null(model, "model")->bytes.data();
    *not_null(n_bytes, "n_bytes") = model->bytes.size();
  });
}

void centroda_model_free(centroda_model* model) { delete model; }

int64_t centroda_n_features(const centroda_model* model) {
  return model ? model->predictor.n_features() : 0;
}

int64_t centroda_n_classes(const centroda_model* model) {
  return model ? model->predictor.n_classes() : 0;
}

int64_t centroda_labels_per_row(const centroda_model* model) {
  return model ? model->predictor.labels_per_row() : 0;
}

const char* centroda_class_name(const centroda_model* model, int64_t label) {
  return model ? name_at(model->names.classes, label) : nullptr;
}

const char* centroda_feature_name(const centroda_model* model, int64_t feature) {
  return model ? name_at(model->names.features, feature) : nullptr;
}

const char* centroda_fit_warnings(const centroda_model* model) {
  return model ? model->fit_warnings.c_str() : "";
}

centroda_status centroda_predict(const centroda_model* model, const centroda_matrix* x,
                                 int32_t* labels, size_t capacity) {
  return guarded([&] {
    const centroda::Predictor& predictor = not_null(model, "model")->predictor;
    predictor.predict(rows_that_fit(x, predictor.labels_per_row(), capacity), labels);
  });
}

centroda_status centroda_predict_proba(const centroda_model* model, const centroda_matrix* x,
                                       double* probabilities, size_t capacity) {
  return guarded([&] {
    const centroda::Predictor& predictor = not_null(model, "model")->predictor;
    predictor.predict_proba(rows_that_fit(x, predictor.n_classes(), capacity), probabilities);
  });
}
