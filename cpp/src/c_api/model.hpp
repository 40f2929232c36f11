#pragma once

#include <string>

#include "centroda/c_api.h"
#include "centroda/model_file.hpp"

// It keeps its file's bytes, so a model of any kind is saved again with all that Python stored.
struct centroda_model {  // NOLINT(readability-identifier-naming)
  std::string bytes;
  centroda::Predictor predictor;
  centroda::ModelNames names;
  std::string fit_warnings = {};

  static centroda_model from_bytes(std::string bytes);
};
