#pragma once

#include <stdexcept>

#include "centroda/export.hpp"

#if __has_include("centroda/version.h")  // the build writes it
#include "centroda/version.h"
#endif

namespace centroda {

/// The BLAS and LAPACK routines that fitting LFDA calls, with Fortran's argument order, 32-bit
/// integers and no string lengths. They are called on the calling thread, and use whatever threads
/// their own library is set to.
struct Lapack {
  void (*dgemm)(char*, char*, int*, int*, int*, double*, double*, int*, double*, int*, double*,
                double*, int*) = nullptr;
  void (*dsyrk)(char*, char*, int*, int*, double*, double*, int*, double*, double*, int*) = nullptr;
  void (*dtrsm)(char*, char*, char*, char*, int*, int*, double*, double*, int*, double*,
                int*) = nullptr;

  void (*dposv)(char*, int*, int*, double*, int*, double*, int*, int*) = nullptr;
  void (*dpstrf)(char*, int*, double*, int*, int*, int*, double*, double*, int*) = nullptr;
  void (*dgeqrf)(int*, int*, double*, int*, double*, double*, int*, int*) = nullptr;
  void (*dorgqr)(int*, int*, int*, double*, int*, double*, double*, int*, int*) = nullptr;
  void (*dsygvd)(int*, char*, char*, int*, double*, int*, double*, int*, double*, double*, int*,
                 int*, int*, int*) = nullptr;
  void (*dsygvx)(int*, char*, char*, char*, int*, double*, int*, double*, int*, double*, double*,
                 int*, int*, double*, int*, double*, double*, int*, double*, int*, int*, int*,
                 int*) = nullptr;
};

/// A LAPACK routine failed. The message names the routine and the cause.
class CENTRODA_EXCEPTION LapackError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

#ifdef CENTRODA_HAS_LAPACK
/// The routines of the LAPACK that CMake found when the library was built.
CENTRODA_EXPORT Lapack system_lapack();
#endif

}  // namespace centroda
