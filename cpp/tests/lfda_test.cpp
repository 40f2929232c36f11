#include "centroda/lfda.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>
#include <tuple>
#include <vector>

#include "centroda/incremental_proto.hpp"
#include "centroda/lfda_proto.hpp"
#include "centroda/model_file.hpp"

using namespace centroda;
using doctest::Approx;
using doctest::Contains;

TEST_CASE("a model embeds and scores without LAPACK") {
  const std::vector<double> x = {3, 5, 1, 1};
  const MatrixView view = dense_view(x.data(), 2, 2);
  const LfdaModel embedding{{1, 1}, {2, -3}, {1}};
  CHECK(transform(embedding, view) == std::vector<double>{-8, 0});
  const LfdProtoModel classifier{{1, 1}, {1, 0, 0, 1}, {10, 20}, {}, {}, {}};
  CHECK(prototype_scores(classifier.view(), view) == std::vector<double>{12, 24, 10, 20});
  CHECK_THROWS_WITH(transform(embedding, dense_view(x.data(), 1, 4)), Contains("4 features"));
}

TEST_CASE("probabilities are the softmax of the scores of the normalised rows") {
  const std::vector<double> x = {4, 3};  // less the origin and scaled: (3, 4), then (0.6, 0.8)
  LfdProtoModel model{{0, 0}, {1, 0, 0, 1}, {0, 0}, {}, {}, {}, {1, 1}, {1, 2}, 0.2};
  const auto probabilities = [&] {
    return prototype_probabilities(model.view(), dense_view(x.data(), 1, 2));
  };
  CHECK(probabilities()[0] == Approx(1 / (1 + std::exp(1))));
  model.temperature = 1e300;
  CHECK(probabilities()[1] > probabilities()[0]);
  model.temperature = 0;
  CHECK_THROWS_WITH(probabilities(), Contains("temperature is 0"));
}

TEST_CASE("a model whose sizes disagree is refused") {
  const std::vector<double> x = {0};
  CHECK_THROWS_AS((LfdaModel{{1, 1}, {2}, {1}}.view()), std::invalid_argument);
  CHECK_THROWS_AS((LfdProtoModel{{1, 1}, {1}, {1}, {}, {}, {}}.view()), std::invalid_argument);
  const LfdProtoModel local{{0}, {1, 1}, {0, 0}, {0, 5, 2}, {1}, {1, 1}};
  CHECK_THROWS_WITH(prototype_scores(local.view(), dense_view(x.data(), 1, 1)),
                    Contains("class_offsets"));
}

#ifdef CENTRODA_HAS_LAPACK
namespace {

// Three Gaussian classes, apart along the first feature.
struct Blobs {
  Blobs(Index n_rows, Index n_features) {
    std::mt19937 random(0);
    std::normal_distribution<double> noise;
    for (Index i = 0; i < n_rows; ++i) {
      labels.push_back(i % 5 % 3);
      for (Index j = 0; j < n_features; ++j) {
        values.push_back(noise(random) + (j == 0 ? 20 * labels.back() : 0));
      }
    }
    x = dense_view(values.data(), n_rows, n_features);
  }
  std::vector<double> values;
  std::vector<std::int32_t> labels;
  MatrixView x;
};

template <int Info>
constexpr auto kFailWith = [](auto... arguments) {
  int* info = std::get<sizeof...(arguments) - 1>(std::tuple(arguments...));
  *info = Info;
};

}  // namespace

TEST_CASE("an eigenvalue is the between-class scatter of its embedding") {
  for (const auto& [n_rows, n_features] : {std::pair(700, 9), std::pair(30, 600)}) {
    const Blobs data(n_rows, n_features);
    LfdaOptions options;
    options.affinity = Affinity::fixed_width;
    options.gamma = 0.01;
    options.standardize = Standardize::never;
    options.n_components = 1;
    const LfdaModel model = fit_lfda(data.x, data.labels.data(), system_lapack(), options);
    const std::vector<double> z = transform(model, data.x);
    double scatter = 0;
    for (int a = 0; a < n_rows; ++a) {
      const double size = std::count(data.labels.begin(), data.labels.end(), data.labels[a]);
      for (int b = 0; b < a; ++b) {
        double distance = 0;
        for (int j = 0; j < n_features; ++j) {
          distance +=
              std::pow(data.values[a * n_features + j] - data.values[b * n_features + j], 2);
        }
        const double mates = std::exp(-options.gamma * distance) * (1.0 / n_rows - 1 / size);
        scatter +=
            (data.labels[a] == data.labels[b] ? mates : 1.0 / n_rows) * std::pow(z[a] - z[b], 2);
      }
    }
    CHECK(model.eigenvalues[0] == Approx(scatter).epsilon(1e-9));
  }
}

TEST_CASE("both kinds of prototype classify separated classes") {
  for (const auto& [n_rows, n_features] : {std::pair(700, 9), std::pair(30, 600)}) {
    const Blobs data(n_rows, n_features);
    for (const Prototypes prototypes : {Prototypes::mean, Prototypes::local}) {
      LfdProtoOptions options;
      options.prototypes = prototypes;
      const LfdProtoModel model =
          fit_lfd_proto(data.x, data.labels.data(), system_lapack(), options);
      const std::vector<double> scores = prototype_scores(model.view(), data.x);
      std::vector<std::int32_t> predicted;
      for (auto row = scores.begin(); row != scores.end(); row += 3) {
        predicted.push_back(std::max_element(row, row + 3) - row);
      }
      CHECK(predicted == data.labels);
    }
  }
}

#ifdef __OPTIMIZE__  // several tiles take a minute otherwise
TEST_CASE("tiles, threads and the memory budget do not change the model") {
  const Blobs data(11'000, 2);
  const auto fit = [&](const Execution& execution) {
    return fit_lfda(data.x, data.labels.data(), system_lapack(), {}, execution).components;
  };
  CHECK(fit({1, 1, {}}) == fit({3, 1 << 26, {}}));
}
#endif

TEST_CASE("a LAPACK failure is reported with its cause") {
  const Blobs data(30, 4);
  Lapack lapack = system_lapack();
  const auto fit = [&] { return fit_lfda(data.x, data.labels.data(), lapack); };
  lapack.dsygvd = kFailWith<6>;
  CHECK_THROWS_WITH_AS(fit(), Contains("leading minor of order 2"), LapackError);
  lapack.dsygvd = kFailWith<1>;
  CHECK_THROWS_WITH_AS(fit(), Contains("did not converge"), LapackError);
  lapack.dsygvd = kFailWith<-4>;
  CHECK_THROWS_WITH_AS(fit(), Contains("argument 4"), LapackError);
  lapack.dposv = kFailWith<3>;
  CHECK_THROWS_WITH_AS(fit_lfd_proto(data.x, data.labels.data(), lapack),
                       Contains("not positive definite"), LapackError);
  lapack.dposv = nullptr;
  CHECK_THROWS_WITH(fit(), Contains("null routine"));
}

TEST_CASE("when inverse iteration fails, the other driver takes over") {
  const Blobs data(90, 20);
  LfdaOptions options;
  options.n_components = 2;
  Lapack lapack = system_lapack();
  const LfdaModel expected = fit_lfda(data.x, data.labels.data(), lapack, options);
  lapack.dsygvx = [](auto... arguments) {
    system_lapack().dsygvx(arguments...);
    kFailWith<1>(arguments...);
  };
  const LfdaModel model = fit_lfda(data.x, data.labels.data(), lapack, options);
  for (std::size_t i = 0; i < model.components.size(); ++i) {
    CHECK(model.components[i] == Approx(expected.components[i]).epsilon(1e-9));
  }
}

TEST_CASE("a stream with a stop in a model file ends at the prototypes of one fit") {
  const Blobs data(90, 6);
  const auto learn = [&](IncrementalProtoModel& model, Index first, Index count) {
    model.statistics =
        add_rows(model.statistics, model.map.view(), dense_view(&data.values[first * 6], count, 6),
                 &data.labels[first], nullptr, system_lapack());
    model.prototypes = solve_prototypes(model.statistics, system_lapack(), 0.5);
  };
  const auto path = std::filesystem::temp_directory_path() / "centroda-stream-test.cda";
  IncrementalProtoModel model{make_feature_map(6, true), {}, {}};
  learn(model, 0, 1);
  save(model, path);
  model = ModelFile(path).incremental_proto();
  learn(model, 1, 89);

  LfdProtoOptions options;
  options.affinity = Affinity::uniform;
  options.normalize = Normalize::length;
  const LfdProtoModel fitted = fit_lfd_proto(data.x, data.labels.data(), system_lapack(), options);
  save(fitted, path);
  const LfdProtoModel loaded = ModelFile(path).lfd_proto();
  std::filesystem::remove(path);
  CHECK(prototype_probabilities(loaded.view(), data.x) ==
        prototype_probabilities(fitted.view(), data.x));
  const std::vector<double> expected = prototype_scores(fitted.view(), data.x);
  const auto scores = mapped_scores(model.map.view(), model.prototypes.view(), data.x);
  REQUIRE(scores.size() == expected.size());
  for (std::size_t i = 0; i < scores.size(); ++i) CHECK(scores[i] == Approx(expected[i]));

  drop_class(model.statistics, 0);
  CHECK(model.statistics.counts == std::vector<double>{36, 18});
  CHECK_THROWS_WITH(drop_class(model.statistics, 2), Contains("no class 2"));
  CHECK_THROWS_WITH(save(model, path), Contains("solve_prototypes"));
}

TEST_CASE("rows with gaps between them give the same classifier") {
  const Blobs data(60, 4);
  std::vector<double> padded(60 * 7, NAN);
  for (Index i = 0; i < 60; ++i) std::copy_n(&data.values[i * 4], 4, &padded[i * 7]);
  const auto probabilities = [&](const MatrixView& x) {
    return prototype_probabilities(fit_lfd_proto(x, data.labels.data(), system_lapack()).view(), x);
  };
  CHECK(probabilities(dense_view(padded.data(), 60, 4, Layout::row_major, 7)) ==
        probabilities(data.x));
}

TEST_CASE("a stream refuses bad labels, weights and maps") {
  const std::vector<double> x = {1, 2};
  const auto add = [&](const ClassStatistics& statistics, std::int32_t label, double weight,
                       Index n_random_features = 0) {
    return add_rows(statistics, make_feature_map(2, false, n_random_features).view(),
                    dense_view(x.data(), 1, 2), &label, &weight, system_lapack());
  };
  CHECK_THROWS_WITH(add({}, -1, 1), Contains("label -1"));
  CHECK_THROWS_WITH(add({}, 0, -1), Contains("weights[0]=-1"));
  CHECK_THROWS_WITH(add(add({}, 0, 1), 0, 1, 5), Contains("the map gives 5"));
  CHECK_THROWS_WITH(solve_prototypes(add({}, 1, 1), system_lapack()), Contains("Class 0 has no"));
  CHECK_THROWS_WITH(solve_prototypes(add({}, -1, 0), system_lapack()), Contains("no class yet"));
}

TEST_CASE("bad labels and options are named") {
  Blobs data(10, 2);
  LfdaOptions options;
  const auto fit = [&] { return fit_lfda(data.x, data.labels.data(), system_lapack(), options); };
  data.labels[0] = 4;
  CHECK_THROWS_WITH(fit(), Contains("Class 3 has no rows"));
  data.labels[0] = -1;
  CHECK_THROWS_WITH(fit(), Contains("from -1"));
  options.shrinkage = -2;
  CHECK_THROWS_WITH(fit(), Contains("shrinkage=-2"));
  options.n_components = 3;
  CHECK_THROWS_WITH(fit(), Contains("n_components=3"));
}

TEST_CASE("progress rises to 1 and can cancel") {
  const Blobs data(3000, 5);
  std::vector<double> shares;
  Execution execution;
  execution.progress = [&](double share) { return shares.push_back(share), true; };
  fit_lfda(data.x, data.labels.data(), system_lapack(), {}, execution);
  CHECK(std::is_sorted(shares.begin(), shares.end()));
  CHECK(shares.back() == 1);
  execution.progress = [](double share) { return share < 0.5; };
  CHECK_THROWS_AS(fit_lfda(data.x, data.labels.data(), system_lapack(), {}, execution), Cancelled);
}
#endif
