#pragma once

// Classifiers as a Predictor holds them. They take one row at a time, and allocate nothing.

#include <memory>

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

// The classifier, but for the label of a row that is over `reach` from all of the `centres`, which
// are dense rows in the frame.
RowModelPointer prepare_open_set(RowModelPointer classifier, Frame frame, const MatrixView& centres,
                                 double reach);

}  // namespace centroda::detail
