#pragma once

// Classifiers as a Predictor holds them. They take one row at a time, and allocate nothing.

#include <memory>
#include <optional>

#include "centroda/predictor.hpp"
#include "model/decoding.hpp"
#include "predictor/row.hpp"

namespace centroda::detail {

class RowModel {
 public:
  struct Sizes {
    Index n_features = 0, n_classes = 0;
    Index n_scores = 0, n_labels = 1;  // for each row
    Index room = 0;                    // the doubles of scratch that any of the calls needs
  };

  virtual ~RowModel() = default;

  const Sizes& sizes() const { return sizes_; }

  // These throw NotFinite.
  virtual void score(Row row, Scratch scratch, double* scores) const = 0;
  virtual void predict(Row row, Scratch scratch, std::int32_t* labels) const = 0;
  virtual void predict_proba(Row row, Scratch scratch, double* probabilities) const = 0;

 protected:
  Sizes sizes_;
};

using RowModelPointer = std::unique_ptr<const RowModel>;

// These check and copy the model.
RowModelPointer prepare(const CdaModelView& model);
RowModelPointer prepare(const LogisticModelView& model);
RowModelPointer prepare(const FeatureMapView& map, const LfdProtoView& prototypes);

// A row's score is probability_weight log(its top probability) - distance_weight (its distance to
// the nearest centre). It is rejected if that is below the threshold.
struct Novelty {
  double threshold = 0;
  double distance_weight = 1, probability_weight = 0;
  std::optional<double> empty_score{};  // of a row of zeros, unless that is like any other
};

// The classifier, but for the label of a row that is rejected. The `centres` are dense rows in the
// frame.
RowModelPointer prepare_open_set(RowModelPointer classifier, Frame frame, const MatrixView& centres,
                                 const Novelty& novelty);

}  // namespace centroda::detail
