// A Predictor against the models' own functions, which share none of its decoding.
// .ci/compare_examples.py compares it with Python for every kind of saved classifier.

#include "centroda/predictor.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <thread>
#include <vector>

#include "centroda/model_file.hpp"
#include "refusals.hpp"

namespace {

using namespace centroda;
using Doubles = std::vector<double>;
using Labels = std::vector<std::int32_t>;

template <class T>
std::vector<T> noise(Index size, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(static_cast<int>(random() % 2001) - 1000) / 997;
  return values;
}

// Small whole numbers in several types and layouts. The CSR rows hold each value as two halves.
struct Queries {
  static constexpr Index kRows = 7;
  Index width;
  Doubles by_rows, halves;
  std::vector<float> gapped, by_columns;
  std::vector<Index> indices, offsets{0};

  explicit Queries(Index n_features)
      : width(n_features), gapped(kRows * (width + 3), NAN), by_columns(kRows * width) {
    std::minstd_rand random(5);
    for (Index i = 0; i < kRows; ++i) {
      for (Index j = 0; j < width; ++j) {
        const int value = i == 0 ? 0 : static_cast<int>(random() % 5) - 2;
        by_rows.push_back(gapped[i * (width + 3) + j] = by_columns[j * kRows + i] =
                              static_cast<float>(value));
        if (value == 0) continue;
        halves.insert(halves.end(), 2, value / 2.0);
        indices.insert(indices.end(), 2, j);
      }
      offsets.push_back(static_cast<Index>(indices.size()));
    }
  }

  MatrixView plain() const { return dense_view(by_rows.data(), kRows, width); }
  std::vector<MatrixView> views() const {
    return {plain(), dense_view(gapped.data(), kRows, width, Layout::row_major, width + 3),
            dense_view(by_columns.data(), kRows, width, Layout::column_major),

            csr_view(halves.data(), indices.data(), offsets.back(), offsets.data(), kRows, width)};
  }
};

struct Answers {
  Labels labels;
  Doubles scores, probabilities;
};

Answers answers_of(const Predictor& predictor, const MatrixView& x) {
  Answers out{Labels(x.n_rows * predictor.labels_per_row()),
              Doubles(x.n_rows * predictor.scores_per_row()),
              Doubles(x.n_rows * predictor.n_classes())};
  predictor.predict(x, out.labels.data());
  predictor.decision_function(x, out.scores.data());
  predictor.predict_proba(x, out.probabilities.data());
  return out;
}

double largest_gap(const Doubles& found, const Doubles& expected) {
  REQUIRE(found.size() == expected.size());
  double gap = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    REQUIRE(std::isfinite(found[i]));
    gap = std::max(gap, std::abs(found[i] - expected[i]) / (1 + std::abs(expected[i])));
  }
  return gap;
}

void check_answers(const Predictor& predictor, const Queries& queries, const Answers& expected,
                   double tolerance = 1e-10) {
  for (const MatrixView& x : queries.views()) {
    const Answers found = answers_of(predictor, x);
    CHECK(found.labels == expected.labels);
    CHECK(largest_gap(found.scores, expected.scores) < tolerance);
    CHECK(largest_gap(found.probabilities, expected.probabilities) < tolerance);
  }
}

template <class Model>
void check_linear(const Model& model) {
  const Queries queries(model.n_features);
  const MatrixView x = queries.plain();
  const Answers expected{predict(model, x), decision_function(model, x), predict_proba(model, x)};
  check_answers(Predictor(model), queries, expected, model.coef.index() == 0 ? 1e-3 : 1e-10);
}

template <class Real>
CdaModel random_cda(const Code& code, Index n_features) {
  return {n_features,
          code,
          noise<Real>(code.n_problems() * n_features, 1),
          noise<double>(code.n_problems(), 2),
          1.5,
          Doubles(code.n_classes, 1.0 / code.n_classes)};
}

ModelFile open_fixture(const char* name) {
  return ModelFile(std::filesystem::path(CENTRODA_FIXTURES) / name);
}

}  // namespace

TEST_CASE_TEMPLATE("a predictor decodes as its CDA model does", Real, float, double) {
  const std::int8_t mixed[] = {1, 1, 0, 1, -1, 1, -1, 0, -1, -1, 1, 0};
  for (const Code& code : {Code::one_vs_one(2), Code::one_vs_one(24), Code::one_vs_rest(77),
                           Code::from_matrix(mixed, 4, 3)}) {
    CdaModel model = random_cda<Real>(code, 19);
    check_linear(model);
    model.tail = 0.7;
    check_linear(model);
    for (int label = 0; label < code.n_classes; ++label) model.priors[label] = 1 + label * label;
    model.lean = noise<double>(code.n_classes, 3);
    check_linear(model);
  }
}

TEST_CASE_TEMPLATE("a predictor answers as its logistic model does", Real, float, double) {
  for (const bool multi_label : {false, true}) {
    for (const Index n_outputs : {1, 5}) {
      check_linear(LogisticModel{33, noise<Real>(33 * n_outputs, 4), noise<double>(n_outputs, 5),
                                 multi_label});
    }
  }
  constexpr Index kWide = 16400;  // stored by features
  check_linear(LogisticModel{kWide, noise<Real>(kWide * 5, 4), noise<double>(5, 5)});
}

TEST_CASE("a predictor answers as its prototypes do") {
  for (const char* name :
       {"format-1/proto.cda", "format-1/proto-local.cda", "format-2/proto-normalized.cda"}) {
    const LfdProtoModel model = open_fixture(name).lfd_proto();
    const Queries queries(model.view().n_features);
    const MatrixView x = queries.plain();
    const Answers expected{predict(model, x), prototype_scores(model.view(), x),
                           prototype_probabilities(model.view(), x)};
    check_answers(Predictor(model), queries, expected);
    check_answers(open_fixture(name).predictor(), queries, expected);
  }
  const IncrementalProtoModel model = open_fixture("format-2/incremental.cda").incremental_proto();
  const Queries queries(model.map.n_features);
  const MatrixView x = queries.plain();
  check_answers(Predictor(model), queries,
                {predict(model, x), mapped_scores(model.map.view(), model.prototypes.view(), x),
                 mapped_probabilities(model.map.view(), model.prototypes.view(), x)});
}

TEST_CASE("an open-set predictor rejects a far row") {
  const Predictor predictor = open_fixture("format-2/open-set.cda").predictor();
  const Doubles far(predictor.n_features(), 1e3);
  CHECK(answers_of(predictor, dense_view(far.data(), 1, predictor.n_features())).labels ==
        Labels{Predictor::kUnknown});
}

TEST_CASE("an open-set predictor rejects a doubtful row and an empty one") {
  // The second row is nearer to a centre than the first, but lies between two classes.
  const Doubles rows{-3.1, 0.09,  0.71, -0.97, 5.58, -0.73, 0.68, 2.0,  2.96, 5.96,
                     1.64, -0.25, 2.21, -0.04, 2.56, -0.43, 0.1,  1.66, 1.45, -2.23};
  CHECK(
      answers_of(open_fixture("format-8/open-set.cda").predictor(), dense_view(rows.data(), 2, 10))
          .labels == Labels{3, Predictor::kUnknown});

  Doubles zeros(12);
  zeros.front() = 1e-9;
  CHECK(answers_of(open_fixture("format-8/open-set-distance.cda").predictor(),
                   dense_view(zeros.data(), 2, 6))
            .labels == Labels{0, Predictor::kUnknown});
}

TEST_CASE("more threads than blocks of scratch share a predictor") {
  const Predictor predictor(random_cda<float>(Code::one_vs_one(9), 40));
  const Queries queries(40);
  const Answers expected = answers_of(predictor, queries.plain());
  std::atomic<int> n_wrong{0};
  std::vector<std::thread> threads(2 * std::thread::hardware_concurrency() + 20);
  Index n_started = 0;
  for (std::thread& thread : threads) {
    thread = std::thread([&, row = n_started++ % Queries::kRows] {
      for (int repeat = 0; repeat < 200; ++repeat) {
        double scores[9];
        predictor.decision_function(dense_view(&queries.by_rows[row * 40], 1, 40), scores);
        n_wrong += !std::equal(scores, scores + 9, &expected.scores[row * 9]);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(n_wrong == 0);
}

TEST_CASE("every predictor refuses bad rows, and then goes on") {
  for (const char* name : {"format-1/cda.cda", "format-1/kernel.cda", "format-1/kernel-sparse.cda",
                           "format-1/proto-local.cda", "format-2/incremental.cda",
                           "format-2/open-set.cda", "format-8/open-set.cda"}) {
    const Predictor predictor = open_fixture(name).predictor();
    Queries queries(predictor.n_features());
    const Labels before = answers_of(predictor, queries.plain()).labels;
    for (const double bad : {NAN, INFINITY, -INFINITY}) {
      queries.by_rows[2 * queries.width + 1] = bad;
      CHECK_REFUSED(answers_of(predictor, queries.plain()), "row 2, feature 1");
    }
    CHECK_REFUSED(answers_of(predictor, dense_view(queries.by_rows.data(), 1, 9)), "9 features");
    CHECK_REFUSED(predictor.predict(queries.views()[1], nullptr), "null");
    CHECK(answers_of(predictor, queries.views()[1]).labels == before);
  }
}

TEST_CASE("a predictor refuses an unsound model, and outlives a sound one") {
  CdaModel model = random_cda<double>(Code::one_vs_one(3), 4);
  const Queries queries(4);
  const Labels expected = predict(model, queries.plain());
  const Predictor predictor(model);
  std::get<Doubles>(model.coef).assign(12, NAN);
  CHECK(answers_of(predictor, queries.plain()).labels == expected);
  CHECK_REFUSED(Predictor(model), "NaN");
  model.code.classes.back() = 3;
  CHECK_REFUSED(Predictor(model), "below 3");
  CHECK_REFUSED(Predictor(LfdProtoModel()), "no classes");
}

TEST_CASE("a grouped predictor answers as Python did for each key") {
  ModelFile file = open_fixture("format-7/grouped.cda");
  CHECK(file.names().classes == std::vector<std::string>{"a", "b", "c"});
  CHECK_THROWS_WITH_AS(file.predictor(), doctest::Contains("grouped_predictor"), ModelFileError);
  CHECK_THROWS_AS(open_fixture("format-1/cda.cda").grouped_predictor(), ModelFileError);

  // The first class's probability, from expected.json. The last key is of no group.
  const std::string_view keys[4][2] = {
      {"north", "1"}, {"north", "2"}, {"\xC3\xA9", "1"}, {"\xC3\xA9", "2"}};
  const double expected[2][4] = {{0.26476943, 0.53174665, 0.36025004, 0.36167055},
                                 {0.76488263, 0.98599064, 0, 0.84919003}};
  const Doubles row{0.5, 1};
  for (const Index position : {0, 1}) {
    const GroupedPredictor groups = file.grouped_predictor(position);
    CHECK(groups.by() == std::vector<std::string>{"0", "1"});
    CHECK(groups.keys().size() == 3);
    for (int k = 0; k < 4; ++k) {
      const Predictor& own = groups.of({keys[k][0], keys[k][1]});
      CHECK(answers_of(own, dense_view(row.data(), 1, 2)).probabilities[0] ==
            doctest::Approx(expected[position][k]));
      CHECK(groups.find(keys[k], 2) == (k < 3 ? &own : nullptr));
    }
    CHECK_THROWS_AS(groups.of("north"), std::invalid_argument);
  }
}
