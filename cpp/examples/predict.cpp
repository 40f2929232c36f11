// Applies a model that Python or C++ saved. It prints each row's prediction and its probabilities,
// or for LFDA each row's label and its embedding. A GroupedClassifier takes the label for the key.

#include <centroda/model_file.hpp>
#include <optional>

#include "table.hpp"

namespace {

// A class, "unknown", or for a multi-label model a 0 or a 1 for each label.
std::string text_of(const std::vector<std::int32_t>& labels, const centroda::ModelNames& names) {
  if (labels.size() == 1 && names.classes.size() > 1) {
    return labels[0] == centroda::Predictor::kUnknown ? "unknown" : names.classes[labels[0]];
  }
  std::string digits;
  for (const std::int32_t label : labels) digits += std::to_string(label);
  return digits;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: predict TABLE MODEL");
  const Table table(argv[1]);
  centroda::ModelFile file(argv[2]);
  if (file.estimator() == "LFDA") {
    print_rows(table.classes, table.labels, centroda::transform(file.lfda(), table.view()));
    return 0;
  }

  std::optional<centroda::GroupedPredictor> groups;
  if (file.estimator() == "GroupedClassifier") groups = file.grouped_predictor();
  const centroda::Predictor of_all = groups ? groups->pooled() : file.predictor();
  const centroda::ModelNames names = file.names();
  std::vector<std::int32_t> labels(of_all.labels_per_row());
  std::vector<double> probabilities(of_all.n_classes());
  for (centroda::Index i = 0; i < table.n_rows; ++i) {
    const centroda::MatrixView row =
        centroda::dense_view(&table.values[i * table.n_features], 1, table.n_features);
    const centroda::Predictor& predictor =
        groups ? groups->of(table.classes[table.labels[i]]) : of_all;
    predictor.predict(row, labels.data());
    predictor.predict_proba(row, probabilities.data());
    print_rows({text_of(labels, names)}, {0}, probabilities);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
