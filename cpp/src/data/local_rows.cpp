#include "data/local_rows.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "data/distances.hpp"
#include "data/folds.hpp"
#include "data/span_batch.hpp"
#include "data/typed.hpp"
#include "model/class_losses.hpp"

namespace centroda::detail {
namespace {

// A kernel's columns are centred like features. In its own space Σ var = mean(diag K) - mean(K).
Scaling kernel_scaling(const MatrixView& kernel, const Moments& moments, const double* weights) {
  double diagonal = 0, mean = 0;
  with_values(kernel, [&](auto* values) {
    for (Index row = 0; row < kernel.n_rows; ++row) {
      const double share = weight_of(weights, row) / moments.weight;
      diagonal += share * values[row * (kernel.row_step() + 1)];
      mean += share * moments.mean[row];
    }
  });
  Scaling scaling = choose_scaling(Spreads(moments, kernel.scalar), Standardize::never);
  const bool varies = scaling.total_variance > 0 && diagonal > mean;
  scaling.total_variance = varies ? diagonal - mean : 0;
  scaling.scale.assign(kernel.n_rows, varies ? 1 / scaling.total_variance : 0);
  return scaling;
}

}  // namespace

template <class Real>
std::vector<Census> LocalRows<Real>::survey(int first, int count, Preparation preparation) {
  Target* targets = &catalog_.targets[first];
  std::vector<Census> censuses(count);
  const auto take_census = [&](Index target, int) {
    censuses[target] = count_classes(targets[target], x_.n_rows);
    complete_census(censuses[target]);
  };
  workers_.parallel_for(count, take_census);

  const bool kernel = meaning_ == Meaning::kernel;
  const std::vector<Survey> surveys =
      kernel ? survey_kernel(targets, count)
             : survey_features(x_, targets, count, preparation, workers_);
  std::map<const Scaling*, std::shared_ptr<const Scaling>> scalings;
  for (int target = 0; target < count; ++target) {
    const Survey& survey = surveys[target];
    if (survey.weights) {
      targets[target].weights = survey.weights->data();
      take_census(target, 0);
    }
    std::shared_ptr<const Scaling>& shared = scalings[survey.scaling.get()];
    if (!shared) {
      shared =
          kernel ? survey.scaling : std::make_shared<const Scaling>(normalised(*survey.scaling));
    }
    censuses[target].scaling = shared;
    censuses[target].wild_rows = survey.wild_rows;
    censuses[target].weights = survey.weights;
  }
  return censuses;
}

template <class Real>
std::vector<Survey> LocalRows<Real>::survey_kernel(const Target* targets, int count) {
  // Targets with the same weights share their moments.
  Weightings weights;
  std::map<const double*, std::shared_ptr<const Scaling>> scalings;
  for (int target = 0; target < count; ++target) {
    if (scalings.try_emplace(targets[target].weights).second) {
      weights.push_back(targets[target].weights);
    }
  }
  const std::vector<Moments> moments = measure_moments(x_, weights, workers_);
  for (std::size_t set = 0; set < weights.size(); ++set) {
    scalings[weights[set]] =
        std::make_shared<const Scaling>(kernel_scaling(x_, moments[set], weights[set]));
  }
  std::vector<Survey> surveys(count);
  for (int target = 0; target < count; ++target) {
    surveys[target].scaling = scalings[targets[target].weights];
  }
  return surveys;
}

// In a kernel's space the squared distance from the mean is K_ii - 2 mean_i, and a constant.
template <class Real>
std::vector<double> LocalRows<Real>::lengths_under(const Scaling& scaling) {
  if (meaning_ == Meaning::features)
    return squared_lengths(x_, scaling.mean, scaling.scale, workers_);
  std::vector<double> lengths(x_.n_rows);
  with_values(x_, [&](auto* values) {
    for (Index row = 0; row < x_.n_rows; ++row) {
      lengths[row] =
          (values[row * (x_.row_step() + 1)] - 2 * scaling.mean[row]) * scaling.scale[row];
    }
  });
  return lengths;
}

template <class Real>
std::vector<Index> LocalRows<Real>::rank_rows(const std::vector<int>& targets) {
  std::vector<Index> most(targets.size());
  const auto scaling_of = [&](Index slot) { return catalog_.censuses[targets[slot]].scaling; };
  const auto count = static_cast<Index>(targets.size());
  for (Index first = 0, end = 0; first < count; first = end) {
    while (end < count && scaling_of(end) == scaling_of(first)) ++end;
    const std::vector<double> lengths = lengths_under(*scaling_of(first));
    workers_.parallel_for(end - first, [&](Index task, int) {
      const int target = targets[first + task];
      std::vector<std::int32_t>& ranks = catalog_.censuses[target].ranks;
      ranks = rank_by_length(labels_in_use(catalog_.targets[target], x_.n_rows), lengths);
      most[first + task] = most_ranks(ranks);
    });
  }
  return most;
}

template <class Real>
std::unique_ptr<Batch<Real>> LocalRows<Real>::open(const std::vector<Problem>& problems,
                                                   Space space, LossKind loss) {
  if (meaning_ == Meaning::kernel) {
    return std::make_unique<KernelBatch<Real>>(x_, catalog_, problems, space, loss, workers_);
  }
  if (space == Space::span)
    return std::make_unique<SpanBatch<Real>>(x_, catalog_, problems, space, loss, workers_);
  return std::make_unique<LocalBatch<Real>>(x_, catalog_, problems, space, loss, workers_);
}

template <class Real>
LossSample LocalRows<Real>::score(const SampleRequest& request, const CdaModelView& model) {
  const Target& target = catalog_.targets[request.target];
  LossSample sample;
  const std::vector<std::int32_t> rows =
      sample_rows(target,
                  labels_of_part(target, catalog_.censuses[request.target], x_.n_rows, request.fold,
                                 true, catalog_.seed),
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
