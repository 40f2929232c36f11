#pragma once

// Rows so far from all the others that they would set the scales and the centroids by themselves.
// X says which rows are far, and their labels say whether they are evidence or outliers.

#include <optional>
#include <vector>

#include "centroda/cda.hpp"
#include "prepare/evidence.hpp"

namespace centroda::detail {

// A row's length is Σ_j ((x_j - centre_j) scale_j)², which is about 1 for a typical one.
struct Fence {
  std::vector<double> centre, scale;
};

// None if the variance shows that no rows are far.
std::optional<Fence> draw_fence(const Spreads& spreads, const RowSample& sample,
                                Standardize standardize);

struct FarRow {
  Index row = 0;
  double length = 0, weight = 0, value = 0;  // the value is that of its farthest cell
  std::int32_t feature = 0;
  bool is_above = false;  // the centre, in that feature
};

struct FarRows {
  std::vector<FarRow> rows;
  std::vector<std::vector<std::int32_t>> labels;  // of those rows, in each of some targets
  double total = 0;                               // Σ weight · length of all rows

  // Adds the rows of a later block, which starts at `first_row`.
  void merge(const FarRows& more, Index first_row);
  // Keeps those that a wide gap parts from the rest, if they hold most of the variance.
  void keep_beyond_gap();
};

// The rows that may be far, or may fill the gap before those, in targets with the same weights.
FarRows list_long_rows(const MatrixView& x, const std::vector<const Target*>& targets,
                       const Fence& fence, const std::vector<double>& lengths);

// Judges one target's far rows. Those that are far in one direction share a cause and a verdict.
class FarRowJudge {
 public:
  FarRowJudge(const std::vector<FarRow>& rows, const std::vector<std::int32_t>& labels,
              std::vector<double> class_rows);

  // Whether some have labels that tell something, which must then be weighed against what the other
  // rows say. Otherwise all are outliers.
  bool has_evidence() const { return !telling_.empty(); }
  // From the evidence of the rows that are not far. A feature is `heard` if the model can tell
  // their values apart beside the far ones.
  void weigh(const Evidence& others, const Eigen::ArrayX<bool>& heard);
  // It says that they are left out if they can be.
  std::optional<WildRows> outliers() const;

 private:
  struct Group {
    std::vector<std::size_t> members;
    double evidence = 0;  // in nats
    bool agrees = false;  // it is mostly of one class
  };

  Group group_of(std::vector<std::size_t> members) const;

  const std::vector<FarRow>& rows_;
  const std::vector<std::int32_t>& labels_;
  std::vector<double> class_rows_;
  double n_rows_;
  std::vector<Group> telling_;
  std::vector<std::size_t> outliers_;
};

}  // namespace centroda::detail
