// Any CSR arrays are either refused by check(), or are safe to train on and to predict from.

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "centroda/cda.hpp"

namespace {

using namespace centroda;

constexpr int kMostRows = 24, kMostFeatures = 40, kMostValues = 96;

// Mostly `usual`, so that valid matrices are common; sometimes any bits at all.
template <class T>
T sometimes_wild(FuzzedDataProvider& input, T usual) {
  if (input.ConsumeIntegral<std::uint8_t>() == 255) input.ConsumeData(&usual, sizeof usual);
  return usual;
}

CdaOptions draw_options(FuzzedDataProvider& input) {
  CdaOptions options;
  options.weighting = input.ConsumeBool() ? Weighting::margin : Weighting::distance;
  options.search = input.ConsumeBool() ? Search::bayes : Search::fibonacci;
  options.standardize = static_cast<Standardize>(input.ConsumeIntegralInRange(0, 2));
  options.max_iter = input.ConsumeIntegralInRange(0, 3);
  options.n_folds = input.ConsumeIntegralInRange(1, 3);
  if (input.ConsumeIntegral<std::uint8_t>() == 255) options.alpha.reset();
  return options;
}

void train_and_predict(FuzzedDataProvider& input, const MatrixView& x, const CdaOptions& options) {
  const int n_classes = input.ConsumeIntegralInRange(2, 4);
  std::vector<std::int32_t> labels(x.n_rows);
  std::vector<double> weights(x.n_rows);
  for (Index row = 0; row < x.n_rows; ++row) {
    labels[row] = sometimes_wild(input, static_cast<std::int32_t>(row % n_classes));
    weights[row] = sometimes_wild<double>(input, (input.ConsumeIntegral<std::uint8_t>() + 1) % 4);
  }
  const Target target{labels.data(), n_classes, input.ConsumeBool() ? weights.data() : nullptr,
                      input.ConsumeBool() ? Coding::one_vs_rest : Coding::one_vs_one};
  Execution execution;
  execution.n_threads = 1;
  const CdaModel model = fit_cda(x, target, options, execution).model;
  for (const std::int32_t label : predict(model, x, execution)) {
    if (label < 0 || label >= n_classes) std::abort();
  }
}

// Each array is a heap block of its exact size, so that the sanitizer sees a read past it.
template <class T, class I>
void run(FuzzedDataProvider& input) {
  const CdaOptions options = draw_options(input);
  const int n_rows = input.ConsumeIntegralInRange(0, kMostRows);
  const int n_features = input.ConsumeIntegralInRange(1, kMostFeatures);
  const int n_values = input.ConsumeIntegralInRange(0, kMostValues);
  std::vector<I> offsets(n_rows + 1), indices(n_values);
  std::vector<T> values(n_values);
  int offset = 0;
  for (I& entry : offsets) {
    offset = std::min(n_values, offset + input.ConsumeIntegralInRange(0, 7));
    entry = sometimes_wild<I>(input, offset);
  }
  for (int i = 0; i < n_values; ++i) {
    indices[i] = sometimes_wild<I>(input, input.ConsumeIntegralInRange(0, n_features - 1));
    values[i] = sometimes_wild(input, static_cast<T>(input.ConsumeIntegral<std::int8_t>()));
  }
  try {
    train_and_predict(
        input,
        csr_view(values.data(), indices.data(), n_values, offsets.data(), n_rows, n_features),
        options);
  } catch (const std::invalid_argument&) {
    return;
  }
}

template <class T>
void run_with_values(FuzzedDataProvider& input) {
  input.ConsumeBool() ? run<T, std::int64_t>(input) : run<T, std::int32_t>(input);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  input.PickValueInArray(
      {&run_with_values<float>, &run_with_values<double>, &run_with_values<std::uint8_t>})(input);
  return 0;
}
