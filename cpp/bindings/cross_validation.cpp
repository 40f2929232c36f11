#include "centroda/detail/cross_validation.hpp"

#include <map>
#include <utility>

#include "module.hpp"

namespace centroda::bindings {
namespace {

using detail::Indices;
using detail::Scoring;

std::vector<Indices> to_lists(const py::list& arrays) {
  std::vector<Indices> lists;
  for (const py::handle array : arrays) lists.push_back(to_indices(array));
  return lists;
}

std::vector<MatrixView> to_views(const py::list& matrices) {
  std::vector<MatrixView> views;
  for (const py::handle matrix : matrices) views.push_back(Matrix(matrix).view());
  return views;
}

// From centroda._validation.rounds.Rounds.
void add_rounds(const py::handle& rounds, Index n_rows, detail::Study& study) {
  for (const py::handle column : rounds.attr("columns")) {
    study.columns.push_back({static_cast<int>(py::len(column.attr("classes"))),
                             to_coding(column.attr("coding")),
                             column.attr("by_class").cast<std::vector<double>>()});
  }
  for (const py::handle split : rounds.attr("splits")) {
    study.splits.push_back({to_indices(split[py::int_(0)]), to_indices(split[py::int_(1)])});
  }
  const auto n_labelings = static_cast<Index>(py::len(rounds.attr("labels")));
  const auto* labels = data_of<std::int32_t>(rounds.attr("labels"), n_labelings * n_rows, "labels");
  const Indices splits = to_indices(rounds.attr("split_of"));
  const auto n_columns = static_cast<Index>(study.columns.size());
  if (n_columns == 0) throw py::value_error("There are no columns of labels.");
  for (Index round = 0; round < splits.size; ++round) {
    const Index labeling = round * n_labelings / splits.size;
    study.rounds.push_back(
        {labels + labeling * n_rows, static_cast<int>(labeling % n_columns), splits.values[round]});
  }
}

std::map<std::string, Scoring> scorers_by_name() {
  return {{"accuracy", Scoring::accuracy},
          {"balanced_accuracy", Scoring::balanced_accuracy},
          {"roc_auc", Scoring::roc_auc},
          {"neg_log_loss", Scoring::neg_log_loss},
          {"roc_auc_ovr", Scoring::roc_auc_ovr},
          {"roc_auc_ovo", Scoring::roc_auc_ovo},
          {"roc_auc_ovr_weighted", Scoring::roc_auc_ovr_weighted},
          {"roc_auc_ovo_weighted", Scoring::roc_auc_ovo_weighted}};
}

// From a centroda._validation.kept.Kept.
detail::Kept to_kept(const py::handle& kept) {
  const py::object names = kept.attr("names");
  return {names.contains("probabilities"),      names.contains("coefficients"),
          names.contains("patterns"),           kept.attr("n_classes").cast<Index>(),
          kept.attr("n_outputs").cast<Index>(), kept.attr("n_features").cast<Index>()};
}

// The arrays are flat.
py::dict cross_validate(const py::handle& block, const py::handle& rounds,
                        const py::handle& options, const std::vector<std::string>& scorers,
                        const py::handle& kept, const py::handle& groups,
                        const py::handle& settings) {
  detail::Study study;
  detail::OptionReader in = to_options(options);
  study.options = take_linear(in);
  for (const std::string& name : scorers) study.metrics.push_back(scorers_by_name().at(name));
  study.kept = to_kept(kept);
  study.slices = to_views(block.attr("slices"));
  study.test_slices = to_views(block.attr("test_slices"));
  study.subsets = to_lists(block.attr("subsets"));
  const Index n_rows = study.slices.at(0).n_rows;
  study.groups = optional_data_of<std::int32_t>(groups, n_rows, "groups");
  add_rounds(rounds, n_rows, study);
  detail::StudyResults results = without_gil(
      settings, [&](auto& execution) { return detail::cross_validate(study, execution); });
  return py::dict("scores"_a = to_array(std::move(results.scores)),
                  "flags"_a = to_array(std::move(results.flags)),
                  "probabilities"_a = to_array(std::move(results.probabilities)),
                  "coefficients"_a = to_array(std::move(results.coefficients)),
                  "patterns"_a = to_array(std::move(results.patterns)),
                  "failure"_a = results.failure);
}

}  // namespace

void bind_cross_validation(py::module_& module) {
  module.def("cross_validate", &cross_validate);
  module.def("has_scorer",
             [](const std::string& name) { return scorers_by_name().count(name) > 0; });
}

}  // namespace centroda::bindings
