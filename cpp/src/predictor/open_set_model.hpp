#pragma once

#include "predictor/row_model.hpp"

namespace centroda::detail {

// The classifier, but for the label of a row that is over `reach` from all of the `centres`, which
// are dense rows in the frame.
RowModelPointer prepare_open_set(RowModelPointer classifier, Frame frame, const MatrixView& centres,
                                 double reach);

}  // namespace centroda::detail
