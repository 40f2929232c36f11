#include "centroda/detail/cross_validation.hpp"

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

py::tuple cross_validate(const py::list& slices, const py::list& test_slices,
                         const py::list& subsets, const py::handle& rounds,
                         const py::handle& options, const py::handle& settings) {
  detail::Study study;
  detail::OptionReader in = to_options(options);
  study.options = take_linear(in);
  in.take_choice("scoring", study.metric,
                 {{"accuracy", Scoring::accuracy},
                  {"balanced_accuracy", Scoring::balanced_accuracy},
                  {"roc_auc", Scoring::roc_auc},
                  {"neg_log_loss", Scoring::neg_log_loss}});
  study.slices = to_views(slices);
  study.test_slices = to_views(test_slices);
  study.subsets = to_lists(subsets);
  add_rounds(rounds, study.slices.at(0).n_rows, study);
  detail::StudyScores results = without_gil(
      settings, [&](auto& execution) { return detail::cross_validate(study, execution); });
  return py::make_tuple(to_array(std::move(results.scores)), to_array(std::move(results.flags)));
}

}  // namespace

void bind_cross_validation(py::module_& module) { module.def("cross_validate", &cross_validate); }

}  // namespace centroda::bindings
