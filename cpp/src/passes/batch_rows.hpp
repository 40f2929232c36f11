#pragma once

#include <vector>

#include "backend/batch.hpp"
#include "prepare/labels.hpp"
#include "runtime/buffer.hpp"

namespace centroda::detail {

// The outputs of a batch, with all that is known of their targets.
struct BatchPlan {
  const std::vector<TargetRows>& rows;
  const std::vector<TargetStats>& targets;
  const std::vector<Output>& outputs;
  Space space;
};

// Where a group's rows lie in the vectors of one problem that uses them.
struct Placement {
  int problem = 0;
  Index offset = 0;                         // row i of the group is at offset + i,
  const std::int32_t* positions = nullptr;  // or, with these, at positions[i] (-1: left out)
};

// Rows that take part in the same problems: a class of one target, all its rows for a softmax, or
// all the rows of X when many two-class targets share them. A pass reads each once for all of its
// problems.
struct RowGroup {
  const std::int32_t* rows = nullptr;  // rising
  Index n_rows = 0;
  std::vector<Placement> placements;
};

// A batch's problems on this machine: their per-row vectors, and which rows those belong to.
template <class Real>
class BatchRows {
 public:
  BatchRows(const BatchPlan& plan, Index n_rows, Workers& workers);

  std::vector<RowGroup> groups;
  std::vector<RowVectors<Real>> vectors;
  std::vector<const Scaling*> scalings;
  std::vector<std::vector<std::pair<int, Placement>>> links;  // each problem's groups, rising
  int most_classes = 2;

  // out[i * stride] = r of the group's row first + i, or 0.
  template <class T>
  void gather(const Placement& placement, Index first, int count, T* out, Index stride) const {
    const Real* r = vectors[placement.problem].r;
    if (placement.positions == nullptr) {
      for (int i = 0; i < count; ++i)
        out[i * stride] = static_cast<T>(r[placement.offset + first + i]);
    } else {
      const std::int32_t* positions = placement.positions + first;
      for (int i = 0; i < count; ++i)
        out[i * stride] = positions[i] < 0 ? 0 : static_cast<T>(r[positions[i]]);
    }
  }

  // p of the group's row first + i = in[i * stride] + offset.
  template <class T>
  void scatter(const Placement& placement, Index first, int count, const T* in, Index stride,
               Real offset) const {
    Real* p = vectors[placement.problem].p;
    if (placement.positions == nullptr) {
      for (int i = 0; i < count; ++i) p[placement.offset + first + i] = in[i * stride] + offset;
    } else {
      const std::int32_t* positions = placement.positions + first;
      for (int i = 0; i < count; ++i) {
        if (positions[i] >= 0) p[positions[i]] = in[i * stride] + offset;
      }
    }
  }

  // Calls body(row, position) for each row of a problem.
  template <class Body>
  void for_each_row(int problem, Body body) const {
    for (const auto& [index, placement] : links[problem]) {
      const RowGroup& group = groups[index];
      for (Index i = 0; i < group.n_rows; ++i) {
        const Index position = placement.positions ? placement.positions[i] : placement.offset + i;
        if (position >= 0) body(group.rows[i], position);
      }
    }
  }

 private:
  // The rows of one target outside one fold.
  struct TrainingSet {
    int target = 0;
    Fold fold;
    Partition partition;
    int first_group = 0;
    std::vector<std::int32_t> positions;  // only where the part joins the group of all rows
  };

  void form_groups(const BatchPlan& plan, Index n_rows, Workers& workers);
  void enrol(int problem, const TrainingSet& part, const std::optional<Code>& code, Index column);
  void allocate_vectors(const BatchPlan& plan, Workers& workers);
  void describe_rows(int first, const TargetRows& rows, const TargetStats& stats, Real* storage);

  std::vector<TrainingSet> parts_;
  std::vector<std::int32_t> all_rows_;
  Buffer<Real> storage_;
};

}  // namespace centroda::detail
