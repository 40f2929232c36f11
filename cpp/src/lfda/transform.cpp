#include "centroda/lfda_model.hpp"
#include "lfda/products.hpp"
#include "lfda/queries.hpp"
#include "runtime/errors.hpp"

namespace centroda {

namespace lfda = detail::lfda;

namespace {

template <class Real>
void embed(const LfdaView& model, const Real* components, const MatrixView& x, Real* out,
           const Execution& execution) {
  const Index count = model.n_components;
  if (count < 1) detail::refuse("The model has no components.");
  const lfda::Rows rows = lfda::centred_queries(x, model.mean, model.n_features);
  const auto embed_block = [&](detail::Interval range, const Real* block, Index stride) {
    Real* results = out + range.begin * count;
    lfda::project_block(block, range.size(), stride, components, count, x.n_features, results);
    lfda::check_results(results, range.size() * count, x);
  };
  lfda::for_each_query_block<Real>(rows, count * x.n_features, execution, embed_block);
}

}  // namespace

LfdaView LfdaModel::view() const {
  if (components.empty() || components.size() != eigenvalues.size() * mean.size()) {
    detail::refuse("The LFDA model has ", components.size(), " entries in its components, for ",
                   eigenvalues.size(), " eigenvalues and ", mean.size(), " features.");
  }
  return {static_cast<Index>(mean.size()), static_cast<Index>(eigenvalues.size()), mean.data(),
          components.data()};
}

void transform(const LfdaView& model, const MatrixView& x, float* out, const Execution& execution) {
  const std::vector<float> components(model.components,
                                      model.components + model.n_components * model.n_features);
  embed(model, components.data(), x, out, execution);
}

void transform(const LfdaView& model, const MatrixView& x, double* out,
               const Execution& execution) {
  embed(model, model.components, x, out, execution);
}

std::vector<double> transform(const LfdaModel& model, const MatrixView& x,
                              const Execution& execution) {
  lfda::check_dense(x);
  std::vector<double> out(x.n_rows * model.eigenvalues.size());
  transform(model.view(), x, out.data(), execution);
  return out;
}

}  // namespace centroda
