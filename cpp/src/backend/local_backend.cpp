#include "backend/local_backend.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "backend/span_batch.hpp"
#include "matrix/distances.hpp"
#include "matrix/typed.hpp"
#include "model/class_losses.hpp"
#include "passes/compact_rows.hpp"
#include "prepare/folds.hpp"
#include "prepare/spectrum.hpp"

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
std::vector<TargetStats> LocalRows<Real>::survey(int first, int count, Preparation preparation) {
  Target* targets = &target_set_.targets[first];
  std::vector<TargetStats> stats(count);
  const auto count_target = [&](Index target, int) {
    stats[target] = count_classes(targets[target], x_.n_rows);
    complete_stats(stats[target]);
  };
  workers_.parallel_for(count, count_target);

  const bool kernel = meaning_ == Meaning::kernel;
  const std::vector<Survey> surveys =
      kernel ? survey_kernel(targets, count)
             : survey_features(x_, targets, count, preparation, workers_);
  std::map<const Scaling*, std::shared_ptr<const Scaling>> scalings;
  for (int target = 0; target < count; ++target) {
    const Survey& survey = surveys[target];
    if (survey.weights) {
      targets[target].weights = survey.weights->data();
      count_target(target, 0);
    }
    std::shared_ptr<const Scaling>& shared = scalings[survey.scaling.get()];
    if (!shared) {
      shared =
          kernel ? survey.scaling : std::make_shared<const Scaling>(normalised(*survey.scaling));
    }
    stats[target].scaling = shared;
    stats[target].wild_rows = survey.wild_rows;
    stats[target].weights = survey.weights;
  }
  return stats;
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
  const auto scaling_of = [&](Index slot) { return target_set_.stats[targets[slot]].scaling; };
  const auto count = static_cast<Index>(targets.size());
  for (Index first = 0, end = 0; first < count; first = end) {
    while (end < count && scaling_of(end) == scaling_of(first)) ++end;
    const std::vector<double> lengths = lengths_under(*scaling_of(first));
    workers_.parallel_for(end - first, [&](Index task, int) {
      const int target = targets[first + task];
      std::vector<std::int32_t>& ranks = target_set_.stats[target].ranks;
      ranks = rank_by_length(labels_in_use(target_set_.targets[target], x_.n_rows), lengths);
      most[first + task] = most_ranks(ranks);
    });
  }
  return most;
}

template <class Real>
Index LocalRows<Real>::prepare(const std::vector<int>& targets, Wishes wishes) {
  constexpr Index kLeastValues = 1 << 20;  // fewer are in the cache, and quickly done
  if (meaning_ == Meaning::kernel || x_.layout == Layout::csr || stored_values(x_) < kLeastValues) {
    return 0;
  }
  choose_copy(targets, wishes.noise);
  if (wishes.spectrum) measure_spectra(targets);
  return copy_ ? CompactRows::bytes_for(x_) : 0;
}

template <class Real>
double LocalRows<Real>::problems_per_row(int target) const {
  const Code& code = *target_set_.codes[target];
  if (target_set_.is_softmax(target)) return code.n_classes;
  return static_cast<double>(code.classes.size()) / code.n_classes;
}

// A pass for few problems waits for memory, so the copy must then be smaller than X. Wide rows
// train in their span, where rounding would part β from Xw.
template <class Real>
void LocalRows<Real>::choose_copy(const std::vector<int>& targets, double noise) {
  double problems = 0;
  for (const int target : targets) problems += problems_per_row(target);
  const Index bytes = CompactRows::bytes_for(x_), stored = stored_values(x_) * bytes_per_value(x_);
  const bool pays = bytes < (problems < 4 && x_.layout == Layout::row_major ? stored : 3 * stored);
  if (!pays || noise < CompactRows::kNoise || bytes > workers_.memory_budget() / 2 ||
      2 * x_.n_rows < x_.n_features || simd::kernels().compact.project == nullptr) {
    return copy_.reset();
  }
  const auto scaling_of = [&](int target) -> const Scaling& {
    return *target_set_.stats[target].scaling;
  };
  const auto suits_all = [&] {
    return std::all_of(targets.begin(), targets.end(),
                       [&](int target) { return copy_->suits(scaling_of(target)); });
  };
  if (copy_ && suits_all()) return;
  copy_.reset();
  try {
    copy_ = std::make_shared<const CompactRows>(x_, scaling_of(targets.front()), workers_);
  } catch (const std::bad_alloc&) {
    return;  // the copy only saves time
  }
  if (!suits_all()) copy_.reset();
}

// A pair of classes out of many varies as the classes do within themselves. Two-class targets
// take the covariance of all rows, which those with the same weights can share.
template <class Real>
void LocalRows<Real>::measure_spectra(const std::vector<int>& targets) {
  std::map<const Scaling*, std::shared_ptr<const Spectrum>> of_all_rows;
  Index bytes = 0;
  for (const int index : targets) {
    TargetStats& stats = target_set_.stats[index];
    Target target = target_set_.targets[index];
    const double n_rows = as_array(stats.class_rows).sum();
    const double uses = n_rows * problems_per_row(index);
    const Index rank = Spectrum::rank_for(
        x_.n_features, n_rows, uses / static_cast<double>(target_set_.n_outputs(index)), uses);
    if (rank == 0 || stats.spectrum) continue;
    const bool shares = target.n_classes == 2;
    if (shares) {
      stats.spectrum = of_all_rows[stats.scaling.get()];
      target = {nullptr, 1, target.weights};
    }
    if (stats.spectrum) continue;
    bytes += rank * x_.n_features * Index{sizeof(float)};
    if (bytes > workers_.memory_budget() / 8) continue;
    stats.spectrum = Spectrum::measure(x_, target, *stats.scaling, rank, workers_);
    if (shares) of_all_rows[stats.scaling.get()] = stats.spectrum;
  }
}

template <class Real>
std::unique_ptr<Batch<Real>> LocalRows<Real>::open(const std::vector<Problem>& problems,
                                                   Space space, LossKind loss) {
  if (meaning_ == Meaning::kernel) {
    return std::make_unique<KernelBatch<Real>>(x_, nullptr, target_set_, problems, space, loss,
                                               workers_);
  }
  if (space == Space::span)
    return std::make_unique<SpanBatch<Real>>(x_, nullptr, target_set_, problems, space, loss,
                                             workers_);
  return std::make_unique<LocalBatch<Real>>(x_, copy_.get(), target_set_, problems, space, loss,
                                            workers_);
}

template <class Real>
LossSample LocalRows<Real>::score(const SampleRequest& request, const CdaModelView& model) {
  const Target& target = target_set_.targets[request.target];
  LossSample sample;
  const std::vector<std::int32_t> rows =
      sample_rows(target,
                  labels_of_part(target, target_set_.stats[request.target], x_.n_rows, request.fold,
                                 true, target_set_.seed),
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
