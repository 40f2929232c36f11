#pragma once

#include <memory>

#include "passes/batch_rows.hpp"
#include "simd/kernels.hpp"

namespace centroda::detail {

// The two passes over one layout of X, with each problem's centring and scaling folded in.
// Their sums run over fixed blocks in a fixed order, whatever the number of threads.
template <class Real>
class Passes {
 public:
  virtual ~Passes() = default;

  virtual void accumulate(const Active& active, const VectorSink& sink) = 0;
  virtual void project(const Active& active, const Directions& directions) = 0;

  // p = X Xᵀ r, with `scratch` for the directions between.
  virtual void accumulate_and_project(const Active& active, Directions& scratch) {
    accumulate(active, [&](int problem, Vector& sum) { scratch[problem].swap(sum); });
    project(active, scratch);
  }
};

class CompactRows;

// They read `copy` instead of x, unless it is null.
template <class Real>
std::unique_ptr<Passes<Real>> make_dense_passes(const MatrixView& x, const CompactRows* copy,
                                                const BatchRows<Real>& batch_rows,
                                                Workers& workers);
template <class Real>
std::unique_ptr<Passes<Real>> make_csr_passes(const MatrixView& x,
                                              const BatchRows<Real>& batch_rows, Workers& workers);

}  // namespace centroda::detail
