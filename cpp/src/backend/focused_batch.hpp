#pragma once

#include <map>
#include <utility>

#include "backend/local_batch.hpp"
#include "matrix/column_copy.hpp"

namespace centroda::detail {

// Problems whose passes mostly need a few features, and then read a copy of those columns.
template <class Real>
class FocusedBatch final : public LocalBatch<Real> {
 public:
  FocusedBatch(const MatrixView& x, ColumnCopy& copy, const BatchPlan& plan, Workers& workers)
      : LocalBatch<Real>(x, nullptr, plan, workers),
        copy_(copy),
        whole_scalings_(this->batch_rows_.scalings) {}

  void focus(const Features& features) override {
    std::vector<const Scaling*>& scalings = this->batch_rows_.scalings;
    if (whole_passes_) this->passes_ = std::move(whole_passes_);
    scalings = whole_scalings_;
    picked_.clear();
    if (features.empty()) return;
    const std::optional<MatrixView> columns = copy_.take(this->x_, features);
    if (!columns) {
      picked_ = features;
      return;
    }
    narrowed_.clear();
    for (const Scaling*& scaling : scalings) {
      const auto [own, is_new] = narrowed_.try_emplace(scaling);
      if (is_new) own->second = of_features(*scaling, {features.data(), columns->n_features});
      scaling = &own->second;
    }
    whole_passes_ = std::exchange(this->passes_, this->passes_over(*columns, nullptr));
  }

  void accumulate(const Active& active, Directions& directions) override {
    if (picked_.empty()) return LocalBatch<Real>::accumulate(active, directions);
    this->passes_->accumulate(active,
                              [&](int output, Vector& sum) { directions[output] = sum(picked_); });
  }

  void project(const Active& active, const Directions& directions) override {
    if (picked_.empty()) return LocalBatch<Real>::project(active, directions);
    spread_.resize(directions.size());
    for (const int output : active) {
      spread_[output].setZero(this->x_.n_features);
      spread_[output](picked_) = directions[output];
    }
    this->passes_->project(active, spread_);
  }

 private:
  ColumnCopy& copy_;
  std::vector<const Scaling*> whole_scalings_;
  std::map<const Scaling*, Scaling> narrowed_;
  std::unique_ptr<Passes<Real>> whole_passes_;  // while the others read the copy
  Features picked_;                             // the focus, if it has no copy
  Directions spread_;
};

}  // namespace centroda::detail
