#pragma once

// Where C's arguments come in and C++'s exceptions stop.

#include <memory>
#include <string>

#include "centroda/c_api.h"
#include "centroda/model_file.hpp"
#include "runtime/errors.hpp"

// It keeps its file's bytes, so a model of any kind is saved again with all that Python stored.
struct centroda_model {  // NOLINT(readability-identifier-naming)
  std::string bytes;
  centroda::Predictor predictor;
  centroda::ModelNames names;
  std::string fit_warnings = {};

  static centroda_model from_bytes(std::string bytes);
};

namespace centroda::detail {

// For a catch block: keeps the exception's message, and gives its status.
centroda_status status_of_exception() noexcept;

template <class Body>
centroda_status guarded(Body body) noexcept {
  try {
    body();
    return CENTRODA_OK;
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) refuse("The argument ", name, " is null.");
  return pointer;
}

// Sets *handle to what make() returns, or to null if that fails.
template <class Handle, class Make>
centroda_status create(Handle** handle, Make make) noexcept {
  return guarded([&] {
    *not_null(handle, "for the result") = nullptr;
    *handle = std::make_unique<Handle>(make()).release();
  });
}

MatrixView view_of(const centroda_matrix* x);

}  // namespace centroda::detail
