#pragma once

#include "centroda/lapack.hpp"

namespace centroda::bindings {

// The BLAS and LAPACK that SciPy ships. Needs the GIL.
Lapack scipy_lapack();

}  // namespace centroda::bindings
