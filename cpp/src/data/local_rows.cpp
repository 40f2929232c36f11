#include "data/local_rows.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "data/losses.hpp"
#include "data/span_batch.hpp"
#include "data/typed.hpp"

namespace centroda::detail {
namespace {

// A kernel's columns are centred like features. In its own space Σ var = mean(diag K) - mean(K).
Scaling kernel_scaling(const MatrixView& kernel, const Moments& moments, const double* weights) {
  double diagonal = 0, mean = 0;
  with_values(kernel, [&](auto* values) {
    for (Index row = 0; row < kernel.n_rows; ++row) {
      const double share = weight_of(weights, row) / moments.weight;
      diagonal += share * values[row * (kernel.n_rows + 1)];
      mean += share * moments.mean[row];
    }
  });
  Scaling scaling = choose_scaling(moments, Standardize::never, kernel.scalar);
  const bool varies = scaling.total_variance > 0 && diagonal > mean;
  scaling.total_variance = varies ? diagonal - mean : 0;
  scaling.scale.assign(kernel.n_rows, varies ? 1 / scaling.total_variance : 0);
  return scaling;
}

}  // namespace

Scaling normalised_scaling(const Moments& moments, Standardize standardize, Scalar scalar) {
  Scaling scaling = choose_scaling(moments, standardize, scalar);
  if (scaling.total_variance > 0) {
    const double length = std::sqrt(scaling.total_variance);
    for (double& scale : scaling.scale) scale /= length;
  }
  return scaling;
}

template <class Real>
std::vector<Census> LocalRows<Real>::survey(int first, int count, Standardize standardize) {
  const Target* targets = &catalog_.targets[first];
  std::vector<Census> censuses(count);
  workers_.parallel_for(count, [&](Index target, int) {
    censuses[target] = count_classes(targets[target], x_.n_rows);
    complete_census(censuses[target]);
  });

  // Targets with the same weights share their moments.
  std::vector<const double*> weights;
  std::map<const double*, std::shared_ptr<const Scaling>> scalings;
  for (int target = 0; target < count; ++target) {
    if (scalings.try_emplace(targets[target].weights).second) {
      weights.push_back(targets[target].weights);
    }
  }
  const std::vector<Moments> moments = measure_moments(x_, weights, workers_);
  for (std::size_t set = 0; set < weights.size(); ++set) {
    scalings[weights[set]] = std::make_shared<const Scaling>(
        meaning_ == Meaning::kernel ? kernel_scaling(x_, moments[set], weights[set])
                                    : normalised_scaling(moments[set], standardize, x_.scalar));
  }
  for (int target = 0; target < count; ++target) {
    censuses[target].scaling = scalings[targets[target].weights];
  }
  return censuses;
}

template <class Real>
std::unique_ptr<Batch<Real>> LocalRows<Real>::open(const std::vector<Problem>& problems,
                                                   Space space) {
  if (meaning_ == Meaning::kernel) {
    return std::make_unique<KernelBatch<Real>>(x_, catalog_, problems, workers_);
  }
  if (space == Space::span)
    return std::make_unique<SpanBatch<Real>>(x_, catalog_, problems, workers_);
  return std::make_unique<LocalBatch<Real>>(x_, catalog_, problems, workers_);
}

template <class Real>
LossSample LocalRows<Real>::score(const SampleRequest& request, const CdaModelView& model) {
  const Target& target = catalog_.targets[request.target];
  LossSample sample;
  const std::vector<std::int32_t> rows =
      sample_rows(target, labels_of_part(target, x_.n_rows, request.fold, true, catalog_.seed),
                  request.spacing, phase_, sample);
  sample.losses.resize(rows.size() * target.n_classes);
  if (rows.empty()) return sample;
  for_each_loss(x_, {rows.data(), static_cast<Index>(rows.size())}, model, workers_,
                [&](Index row, double* losses) {
                  std::copy_n(losses, target.n_classes, &sample.losses[row * target.n_classes]);
                });
  return sample;
}

template class LocalRows<float>;
template class LocalRows<double>;

}  // namespace centroda::detail
