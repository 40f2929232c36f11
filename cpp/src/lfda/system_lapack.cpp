#include <cstddef>

#include "centroda/lapack.hpp"

// Fortran takes the length of each string after the other arguments.
using Length = std::size_t;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void dgemm_(char*, char*, int*, int*, int*, double*, double*, int*, double*, int*, double*, double*,
            int*, Length, Length);
void dsyrk_(char*, char*, int*, int*, double*, double*, int*, double*, double*, int*, Length,
            Length);
void dtrsm_(char*, char*, char*, char*, int*, int*, double*, double*, int*, double*, int*, Length,
            Length, Length, Length);
void dposv_(char*, int*, int*, double*, int*, double*, int*, int*, Length);
void dpstrf_(char*, int*, double*, int*, int*, int*, double*, double*, int*, Length);
void dgeqrf_(int*, int*, double*, int*, double*, double*, int*, int*);
void dorgqr_(int*, int*, int*, double*, int*, double*, double*, int*, int*);
void dsygvd_(int*, char*, char*, int*, double*, int*, double*, int*, double*, double*, int*, int*,
             int*, int*, Length, Length);
void dsygvx_(int*, char*, char*, char*, int*, double*, int*, double*, int*, double*, double*, int*,
             int*, double*, int*, double*, double*, int*, double*, int*, int*, int*, int*, Length,
             Length, Length);
}
// NOLINTEND(readability-identifier-naming)

namespace centroda {

Lapack system_lapack() {
  Lapack lapack;
  lapack.dgemm = [](auto... arguments) { dgemm_(arguments..., 1, 1); };
  lapack.dsyrk = [](auto... arguments) { dsyrk_(arguments..., 1, 1); };
  lapack.dtrsm = [](auto... arguments) { dtrsm_(arguments..., 1, 1, 1, 1); };
  lapack.dposv = [](auto... arguments) { dposv_(arguments..., 1); };
  lapack.dpstrf = [](auto... arguments) { dpstrf_(arguments..., 1); };
  lapack.dgeqrf = dgeqrf_;
  lapack.dorgqr = dorgqr_;
  lapack.dsygvd = [](auto... arguments) { dsygvd_(arguments..., 1, 1); };
  lapack.dsygvx = [](auto... arguments) { dsygvx_(arguments..., 1, 1, 1); };
  return lapack;
}

}  // namespace centroda
