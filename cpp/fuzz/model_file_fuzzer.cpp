// Any bytes are either refused with ModelFileError, or give models that are safe to predict with.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "centroda/model_file.hpp"
#include "model_file/file_format.hpp"

namespace {

using namespace centroda;

constexpr Index kRows = 3;

// Mends the stated size and the checksum, which would otherwise stop every mutation.
std::string sealed(std::string bytes) {
  const std::uint64_t size = bytes.size();
  if (size < sizeof(detail::FileHeader) + 4) return bytes;
  std::memcpy(&bytes[offsetof(detail::FileHeader, n_bytes)], &size, sizeof size);
  const std::uint32_t checksum = detail::crc32(0, bytes.data(), size - 4);
  std::memcpy(&bytes[size - 4], &checksum, sizeof checksum);
  return bytes;
}

// Calls use(x) with dense rows of each width. Values such as a NaN temperature may be refused.
template <class Use>
void with_rows(std::size_t n_features, Use use) {
  std::vector<double> wide(kRows * n_features);
  for (std::size_t i = 0; i < wide.size(); ++i) wide[i] = static_cast<double>(i % 7) - 3;
  const std::vector<float> narrow(wide.begin(), wide.end());
  try {
    use(dense_view(wide.data(), kRows, static_cast<Index>(n_features)));
    use(dense_view(narrow.data(), kRows, static_cast<Index>(n_features), Layout::column_major));
  } catch (const std::invalid_argument&) {
    return;
  }
}

void use_predictor(const Predictor& predictor, const ModelNames& names) {
  if (predictor.n_classes() != static_cast<Index>(names.classes.size())) std::abort();
  std::vector<std::int32_t> labels(kRows * predictor.labels_per_row());
  std::vector<double> probabilities(kRows * predictor.n_classes());
  with_rows(predictor.n_features(), [&](const MatrixView& x) {
    predictor.predict_proba(x, probabilities.data());
    predictor.predict(x, labels.data());
    for (const std::int32_t label : labels) {
      if (label < Predictor::kUnknown || label >= std::max<Index>(predictor.n_classes(), 2))
        std::abort();
    }
  });
}

void use_model(ModelFile& file, Index position) {
  Execution execution;
  execution.n_threads = 1;
  const ModelNames names = file.names(position);
  const std::string estimator = file.estimator(position);
  if (estimator == "LFDA") {
    const LfdaModel model = file.lfda(position);
    with_rows(model.mean.size(), [&](const MatrixView& x) { transform(model, x, execution); });
    return;
  }
  if (estimator == "LFDProtoClassifier") {
    const LfdProtoModel model = file.lfd_proto(position);
    const LfdProtoView view = model.view();
    if (view.n_classes != static_cast<Index>(names.classes.size())) std::abort();
    with_rows(model.mean.size(),
              [&](const MatrixView& x) { prototype_scores(view, x, execution); });
  } else if (estimator == "CDAClassifier") {
    const CdaModel model = file.cda(position);
    const CdaModelView view(model);
    with_rows(model.n_features, [&](const MatrixView& x) {
      predict_proba(view, x, execution);
      for (const std::size_t label : predict(view, x, execution)) {
        if (label >= names.classes.size()) std::abort();
      }
    });
  }
  if (estimator != "GroupedClassifier") return use_predictor(file.predictor(position), names);
  const GroupedPredictor groups = file.grouped_predictor(position);
  use_predictor(groups.pooled(), names);
  for (const std::vector<std::string>& key : groups.keys()) {
    const std::vector<std::string_view> parts(key.begin(), key.end());
    use_predictor(*groups.find(parts.data(), parts.size()), names);
  }
}

void load(const std::string& bytes) {
  try {
    ModelFile file(bytes.data(), bytes.size());
    for (Index position = 0; position < file.n_models(); ++position) use_model(file, position);
  } catch (const ModelFileError&) {
    return;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  load(size % 8 == 4 ? sealed(bytes) : bytes);  // other sizes are never valid
  return 0;
}
