#include <algorithm>
#include <cmath>
#include <utility>

#include "predictor/linear_map.hpp"
#include "predictor/row_model.hpp"

namespace centroda::detail {
namespace {

// |x - c|² = |x|² - 2 (c · x - |c|² / 2), so the nearest centre has the largest output of this map.
std::unique_ptr<const LinearMap> nearness_to(const MatrixView& centres) {
  std::vector<double> biases(centres.n_rows);
  for (Index i = 0; i < centres.n_rows; ++i) {
    Row{centres, i}.for_each_value([&](Index, double value) { biases[i] -= value * value / 2; });
  }
  return LinearMap::make(centres, biases.data());
}

class OpenSetModel final : public RowModel {
 public:
  OpenSetModel(RowModelPointer classifier, Frame frame, const MatrixView& centres,
               const Novelty& novelty)
      : classifier_(std::move(classifier)),
        frame_(std::move(frame)),
        nearness_(nearness_to(centres)),
        n_centres_(centres.n_rows),
        novelty_(novelty) {
    check_model_values(
        {novelty.distance_weight, novelty.probability_weight, novelty.empty_score.value_or(0)});
    check_model_values(frame_.origin);
    check_model_values(frame_.scales);
    sizes_ = classifier_->sizes();
    sizes_.room = Scratch::room_for(n_centres_) +
                  std::max(sizes_.room, Scratch::room_for(sizes_.n_features) + nearness_->room());
  }

  void score(Row row, Scratch scratch, double* scores) const override {
    classifier_->score(row, scratch, scores);
  }

  void predict(Row row, Scratch scratch, std::int32_t* label) const override {
    classifier_->predict(row, scratch, label);
    if (score_of(row, scratch) < novelty_.threshold) *label = Predictor::kUnknown;
  }

  void predict_proba(Row row, Scratch scratch, double* probabilities) const override {
    classifier_->predict_proba(row, scratch, probabilities);
  }

 private:
  double score_of(Row row, Scratch scratch) const {
    if (novelty_.empty_score) {
      bool is_empty = true;
      row.for_each_value([&](Index, double value) { is_empty = is_empty && value == 0; });
      if (is_empty) return *novelty_.empty_score;
    }
    const double score = -novelty_.distance_weight * least_distance(row, scratch);
    if (novelty_.probability_weight == 0) return score;
    double* probabilities = scratch.take(n_centres_);
    classifier_->predict_proba(row, scratch, probabilities);
    const double top = *std::max_element(probabilities, probabilities + n_centres_);
    return score + novelty_.probability_weight * std::log(top);
  }

  double least_distance(Row row, Scratch scratch) const {
    double* x = scratch.take(sizes_.n_features);
    double* nearness = scratch.take(n_centres_);
    frame_.read(row, x);
    const MatrixView framed = dense_view(x, 1, sizes_.n_features);
    nearness_->apply({framed}, scratch, nearness);
    const double nearest = *std::max_element(nearness, nearness + n_centres_);
    return std::sqrt(std::max(squared_length(x, sizes_.n_features) - 2 * nearest, 0.0));
  }

  RowModelPointer classifier_;
  Frame frame_;
  std::unique_ptr<const LinearMap> nearness_;
  Index n_centres_;
  Novelty novelty_;
};

}  // namespace

RowModelPointer prepare_open_set(RowModelPointer classifier, Frame frame, const MatrixView& centres,
                                 const Novelty& novelty) {
  return std::make_unique<OpenSetModel>(std::move(classifier), std::move(frame), centres, novelty);
}

}  // namespace centroda::detail
