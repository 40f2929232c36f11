#pragma once

#include "backend/backend.hpp"
#include "matrix/column_copy.hpp"

namespace centroda::detail {

class CompactRows;

// The labels in use, and the squared lengths of the normalised rows.
struct RowLengths {
  std::vector<std::int32_t> labels;
  std::vector<double> lengths;
};

// Rows in this process: dense or CSR features, or a kernel matrix.
class LocalBackend final : public Backend {
 public:
  // It reads the request's tasks. `sample_phase` is where in its first step a sample
  // starts; blocks of one matrix use different ones.
  LocalBackend(const MatrixView& x, const FitRequest& request, Workers& workers,
               double sample_phase = 0.5);

  std::vector<ClassTotals> select(const std::vector<Selection>& selections) override;
  std::vector<Moments> moments(const Targets& some) override;
  std::vector<std::vector<double>> deviations(const Targets& some,
                                              const std::vector<Moments>& moments) override;
  RowSample spaced_rows(int target, Index count, Index total, Index first) override;
  std::vector<std::vector<double>> class_sums(const Targets& some,
                                              const std::vector<double>& centre) override;
  std::vector<double> sums_along(int target, const std::vector<double>& centre,
                                 const std::vector<double>& line) override;
  FarRows long_rows(const Targets& some, const Fence& fence) override;
  std::vector<ClassTotals> leave_out(const Targets& some,
                                     const std::vector<Index>& rising_rows) override;
  double kernel_variance(int target, const Moments& moments) override;
  std::vector<Index> rank_rows(const Targets& some) override;
  DenseSample drawn_rows(int target, Index count, double before) override;
  void allow_copy(const Targets& some, double noise) override;
  std::unique_ptr<Batch> open(const std::vector<Output>& outputs, Route route) override;
  std::unique_ptr<SweptRows> open_sweeps(int target, Route route, Index first_row) override;
  LossSample sample_losses(int target, Fold fold, const std::vector<double>& spacing,
                           const Lines& lines) override;
  LogLosses log_losses(int target, const Lines& lines) override;

  RowLengths row_lengths(int target);
  void set_targets(const std::vector<TargetStats>& all) { targets = all; }
  void set_ranks(int target, const std::vector<std::int32_t>& ranks) { rows[target].ranks = ranks; }

  std::vector<TargetRows> rows;  // of each target

 private:
  std::vector<ClassTotals> count(const Targets& some);
  Weightings weights_of(const Targets& some) const;
  std::vector<const Target*> rows_of(const Targets& some) const;

  MatrixView x_;
  const FitRequest& request_;
  Workers& workers_;
  double phase_;
  std::shared_ptr<const CompactRows> copy_;
  ColumnCopy columns_{workers_};
  std::vector<double> precise_values_;  // of a sparse X, once a precise batch needs them
};

}  // namespace centroda::detail
