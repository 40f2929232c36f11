#include "c_api/boundary.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "centroda/model_file.hpp"
#include "centroda/version.h"

namespace centroda::detail {
namespace {

// An array, so that it can report a lack of memory.
thread_local char last_message[1024];

centroda_status fail(centroda_status status, const char* message) noexcept {
  std::size_t length = std::min(std::strlen(message), sizeof last_message - 1);
  while (length > 0 && (message[length] & 0xC0) == 0x80) --length;  // cut between characters
  *std::copy_n(message, length, last_message) = '\0';
  return status;
}

}  // namespace

centroda_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const std::invalid_argument& error) {
    return fail(CENTRODA_INVALID_ARGUMENT, error.what());
  } catch (const ModelFileError& error) {
    return fail(CENTRODA_FILE_ERROR, error.what());
  } catch (const Cancelled& error) {
    return fail(CENTRODA_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return fail(CENTRODA_OUT_OF_MEMORY, "There is not enough memory.");
  } catch (const std::exception& error) {
    return fail(CENTRODA_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(CENTRODA_INTERNAL_ERROR, "The progress callback threw an exception.");
  }
}

MatrixView view_of(const centroda_matrix* x) {
  static constexpr Scalar kScalars[] = {Scalar::float32, Scalar::float64, Scalar::uint8};
  static constexpr Layout kLayouts[] = {Layout::row_major, Layout::column_major, Layout::csr,
                                        Layout::csr};
  if (not_null(x, "x")->scalar < CENTRODA_FLOAT32 || x->scalar > CENTRODA_UINT8) {
    refuse("X has scalar=", x->scalar, ". Set it to a type, such as CENTRODA_FLOAT32.");
  }
  if (x->layout < CENTRODA_ROW_MAJOR || x->layout > CENTRODA_CSR64) {
    refuse("X has layout=", x->layout, ". Set it to a layout, such as CENTRODA_ROW_MAJOR.");
  }
  return {x->values,           kScalars[x->scalar - CENTRODA_FLOAT32],
          kLayouts[x->layout], x->n_rows,
          x->n_features,       x->indices,
          x->offsets,          x->layout == CENTRODA_CSR64,
          x->n_values,         x->stride};
}

}  // namespace centroda::detail

const char* centroda_error_message() { return centroda::detail::last_message; }

const char* centroda_version() { return CENTRODA_VERSION; }
