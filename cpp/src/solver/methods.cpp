#include "solver/methods.hpp"

namespace centroda::detail {

template <class Real>
Method<Real> method_of(const CdaOptions& options) {
  if (options.weighting == Weighting::distance) return distance_method<Real>(options);
  return margin_method<Real>({options.max_iter, options.tol});
}

template Method<float> method_of(const CdaOptions&);
template Method<double> method_of(const CdaOptions&);

}  // namespace centroda::detail
