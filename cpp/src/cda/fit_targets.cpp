#include "cda/fit_targets.hpp"

#include <algorithm>

#include "cda/alpha_search.hpp"
#include "cda/temperature.hpp"
#include "cda/trainer.hpp"
#include "data/passes.hpp"

namespace centroda::detail {
namespace {

template <class Real>
CdaFit finish(Job<Real>& job, Trainer<Real>& trainer, const CdaOptions& options) {
  const Census& census = trainer.catalog().censuses[job.target];
  const std::size_t n_classes = census.class_weights.size();
  CdaFit fit;
  fit.model.temperature = fit_temperature(trainer.score(job), census).temperature;
  fit.model.n_features = static_cast<Index>(census.scaling->mean.size());
  fit.model.coef = std::move(job.coef);
  fit.model.intercept = std::move(job.intercept);
  fit.model.priors.assign(n_classes, 1.0 / static_cast<double>(n_classes));
  fit.summary.problems = std::move(job.summaries);
  const double total = as_array(census.class_weights).sum();
  for (const double weight : census.class_weights)
    fit.summary.class_shares.push_back(weight / total);
  if (options.weighting == Weighting::margin) fit.summary.alpha = job.alpha;
  return fit;
}

}  // namespace

template <class Real>
std::vector<CdaFit> fit_targets(Rows<Real>& rows, Catalog& catalog, std::vector<Code> codes,
                                const CdaOptions& options, Workers& workers) {
  const auto n_targets = static_cast<int>(codes.size());
  for (const Code& code : codes) catalog.codes.push_back(&code);
  catalog.censuses.resize(n_targets);
  catalog.seed = options.seed;
  Trainer<Real> trainer(rows, catalog, options, workers);
  const bool search = options.weighting == Weighting::margin && !options.alpha;
  const double searching = search ? 0.85 : 0;  // of the time

  // Targets go in waves, since each may have moments of its own.
  const Index wave = std::max<Index>(1, workers.memory_budget() / 8 / (32 * rows.n_features()));
  std::vector<CdaFit> fits;
  for (int first = 0, count = 0; first < n_targets; first += count) {
    count = static_cast<int>(std::min<Index>(wave, n_targets - first));
    const Span progress = Span{}.part(1.0 * first / n_targets, 1.0 * (first + count) / n_targets);
    std::vector<Census> censuses = rows.survey(first, count, options.standardize);
    std::move(censuses.begin(), censuses.end(), catalog.censuses.begin() + first);

    const std::vector<double> alphas =
        search ? choose_alphas(trainer, first, count, progress.part(0, searching))
               : std::vector<double>(count, options.alpha.value_or(0));
    std::vector<Job<Real>> jobs(count);
    for (int i = 0; i < count; ++i) jobs[i] = {first + i, -1, alphas[i], {}, {}, {}};
    trainer.train(jobs, progress.part(searching, 1));
    for (Job<Real>& job : jobs) {
      fits.push_back(finish(job, trainer, options));
      fits.back().model.code = std::move(codes[job.target]);
      catalog.censuses[job.target] = {};
      workers.poll();
    }
  }
  workers.report(1);
  return fits;
}

template std::vector<CdaFit> fit_targets(Rows<float>&, Catalog&, std::vector<Code>,
                                         const CdaOptions&, Workers&);
template std::vector<CdaFit> fit_targets(Rows<double>&, Catalog&, std::vector<Code>,
                                         const CdaOptions&, Workers&);

}  // namespace centroda::detail
