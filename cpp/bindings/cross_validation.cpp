#include "cross_validation.hpp"

#include <pybind11/stl.h>

#include <utility>

#include "arrays.hpp"
#include "cda.hpp"
#include "centroda/detail/cross_validation.hpp"
#include "execution.hpp"

namespace centroda::bindings {
namespace {

using detail::Indices;

Indices to_indices(const py::handle& array) {
  const Index size = array.attr("size").cast<Index>();
  return {data_of<std::int32_t>(array, size, "A list of indices"), size};
}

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

// From centroda._cross_validation.rounds.Rounds.
void add_rounds(const py::handle& rounds, Index n_rows, detail::Study& study) {
  for (const py::handle column : rounds.attr("columns")) {
    const py::object coding = column.attr("coding");
    study.columns.push_back({static_cast<int>(py::len(column.attr("classes"))),
                             coding.is_none() ? Coding::one_vs_one : to_coding(coding),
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
        {labels + labeling * n_rows, static_cast<int>(labeling % n_columns), splits[round]});
  }
}

py::tuple cross_validate(const py::list& slices, const py::list& test_slices,
                         const py::list& subsets, const py::handle& rounds,
                         const py::handle& options, detail::Scoring metric,
                         const py::handle& settings) {
  detail::Study study;
  if (py::isinstance<CdaOptions>(options)) {
    study.options = options.cast<CdaOptions>();
  } else {
    study.options = options.cast<LogisticOptions>();
  }
  study.metric = metric;
  study.slices = to_views(slices);
  study.test_slices = to_views(test_slices);
  study.subsets = to_lists(subsets);
  add_rounds(rounds, study.slices.at(0).n_rows, study);
  const Execution execution = to_execution(settings);
  detail::StudyScores results = [&] {
    const py::gil_scoped_release released;
    return detail::cross_validate(study, execution);
  }();
  return py::make_tuple(to_array(std::move(results.scores)), to_array(std::move(results.doubts)));
}

}  // namespace

void bind_cross_validation(py::module_& module) {
  py::enum_<detail::Scoring>(module, "Scoring")
      .value("accuracy", detail::Scoring::accuracy)
      .value("balanced_accuracy", detail::Scoring::balanced_accuracy)
      .value("roc_auc", detail::Scoring::roc_auc)
      .value("neg_log_loss", detail::Scoring::neg_log_loss);
  module.def("cross_validate", &cross_validate);
}

}  // namespace centroda::bindings
