#pragma once

#include "backend/backend.hpp"
#include "passes/batch_rows.hpp"

namespace centroda::detail {

class CompactRows;

enum class Meaning { features, kernel };

// Rows in this process: dense or CSR features, or a kernel matrix.
template <class Real>
class LocalRows final : public Rows<Real> {
 public:
  // `sample_phase` is where in its first step a sample starts; blocks of one matrix use different
  // ones.
  LocalRows(const MatrixView& x, Meaning meaning, TargetSet& target_set, Workers& workers,
            double sample_phase = 0.5)
      : x_(x),
        meaning_(meaning),
        target_set_(target_set),
        workers_(workers),
        phase_(sample_phase) {}

  Index n_rows() const override { return x_.n_rows; }
  Index n_features() const override { return x_.n_features; }
  bool allows(Space space) const override {
    return space == Space::span || meaning_ == Meaning::features;
  }

  std::vector<TargetStats> survey(int first, int count, Preparation preparation) override;
  std::vector<Index> rank_rows(const std::vector<int>& targets) override;
  Index prepare(const std::vector<int>& targets, Wishes wishes) override;
  std::unique_ptr<Batch<Real>> open(const std::vector<Problem>& problems, Space space,
                                    LossKind loss) override;
  LossSample score(const SampleRequest& request, const CdaModelView& model) override;

 private:
  std::vector<Survey> survey_kernel(const Target* targets, int count);
  std::vector<double> lengths_under(const Scaling& scaling);
  double problems_per_row(int target) const;
  void choose_copy(const std::vector<int>& targets, double noise);
  void measure_spectra(const std::vector<int>& targets);

  MatrixView x_;
  Meaning meaning_;
  TargetSet& target_set_;
  Workers& workers_;
  double phase_;
  std::shared_ptr<const CompactRows> copy_;
};

}  // namespace centroda::detail
