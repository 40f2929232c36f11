#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "centroda/cda.hpp"
#include "passes/batch_rows.hpp"

namespace centroda::detail {

void check(const CdaOptions& options);

// The code that a target asks for, once the size of its model is known to be allowed.
Code code_of(const Target& target, Index n_features, Scalar scalar);

// With `none`, a model keeps a temperature of 1, no tail and no lean.
enum class Calibration : std::uint8_t { fitted, none };

// A whole fit on any rows: survey, choose alpha, train, calibrate. `codes` moves into the models.
template <class Real>
std::vector<CdaFit> fit_targets(Rows<Real>& rows, TargetSet& target_set, std::vector<Code> codes,
                                const CdaOptions& options, Workers& workers,
                                Calibration calibration = Calibration::fitted);

}  // namespace centroda::detail
