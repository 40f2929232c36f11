// CDA through the public headers alone.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "centroda/cda.hpp"
#include "centroda/logistic.hpp"
#include "centroda/operating_point.hpp"
#include "refusals.hpp"

namespace {

using namespace centroda;

// Overlapping classes of whole numbers, a third of them zero, in every layout.
template <class T>
struct Data {
  Index n_rows, n_features;
  int n_classes;
  std::vector<T> by_rows, by_columns, stored;
  std::vector<std::int32_t> labels, indices, offsets{0};
  std::vector<std::int64_t> wide_indices, wide_offsets;

  Data(Index rows, Index features, int classes)
      : n_rows(rows), n_features(features), n_classes(classes), by_columns(rows * features) {
    std::minstd_rand random(1);
    for (Index i = 0; i < rows; ++i) {
      labels.push_back(static_cast<std::int32_t>(i % classes));
      for (int j = 0; j < features; ++j) {
        const auto noise = static_cast<int>(random() % 150);
        const auto value = static_cast<T>(noise < 50 ? 0 : noise + 90 * (j % classes == labels[i]));
        by_rows.push_back(by_columns[j * rows + i] = value);
        if (value == 0) continue;
        stored.push_back(value);
        indices.push_back(j);
      }
      offsets.push_back(static_cast<std::int32_t>(stored.size()));
    }
    wide_indices.assign(indices.begin(), indices.end());
    wide_offsets.assign(offsets.begin(), offsets.end());
  }

  MatrixView dense() const { return dense_view(by_rows.data(), n_rows, n_features); }
  MatrixView csr() const {
    return csr_view(stored.data(), indices.data(), static_cast<Index>(stored.size()),
                    offsets.data(), n_rows, n_features);
  }
  std::vector<MatrixView> views() const {
    return {dense(), dense_view(by_columns.data(), n_rows, n_features, Layout::column_major), csr(),
            csr_view(stored.data(), wide_indices.data(), static_cast<Index>(stored.size()),
                     wide_offsets.data(), n_rows, n_features)};
  }
  Target target() const { return {labels.data(), n_classes}; }
};

// Tall, in two stripes; many problems; and wide, which is solved in the span of the rows.
template <class T>
std::vector<Data<T>> each_shape() {
  return {{4200, 65, 2}, {210, 19, 7}, {30, 700, 3}};
}

std::vector<CdaOptions> each_rule() {
  CdaOptions distance;
  distance.max_iter = 3;
  CdaOptions margin = distance;
  margin.weighting = Weighting::margin;
  return {distance, margin};
}

std::vector<CdaOptions> each_rule_and_search() {
  std::vector<CdaOptions> all = each_rule(), searching = all;
  searching[0].search = Search::bayes;
  searching[0].n_folds = 3;
  searching[0].n_null = 5;
  searching[1].alpha.reset();
  all.insert(all.end(), searching.begin(), searching.end());
  return all;
}

double relative_gap(const std::vector<double>& a, const std::vector<double>& b) {
  REQUIRE(a.size() == b.size());
  double gap = 0, size = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    gap += std::abs(a[i] - b[i]);
    size += std::abs(b[i]);
  }
  return gap / size;
}

}  // namespace

TEST_CASE("layouts and memory budgets give one model") {
  for (const Data<double>& data : each_shape<double>()) {
    for (const CdaOptions& options : each_rule()) {
      const auto expected =
          decision_function(fit_cda(data.dense(), data.target(), options).model, data.dense());
      Execution execution;
      execution.n_threads = 1;
      for (const MatrixView& x : data.views()) {
        const CdaModel model = fit_cda(x, data.target(), options, execution).model;
        CHECK(relative_gap(decision_function(model, x, execution), expected) < 1e-7);
        execution.memory_budget = std::max<Index>(1, execution.memory_budget / 10000);
      }
    }
  }
}

TEST_CASE_TEMPLATE("narrow types learn, to the same bits on any threads", T, float, std::uint8_t) {
  for (const Data<T>& data : each_shape<T>()) {
    for (const MatrixView& x : data.views()) {
      const CdaOptions options = each_rule()[x.wide_indices || x.layout == Layout::column_major];
      const CdaModel one = fit_cda(x, data.target(), options, {1, 1 << 26, {}}).model;
      const CdaModel three = fit_cda(x, data.target(), options, {3, 1 << 26, {}}).model;
      CHECK((one.coef == three.coef));
      CHECK(one.intercept == three.intercept);
      CHECK(one.temperature == three.temperature);
      const std::vector<std::int32_t> labels = predict(one, x);
      const int right = std::inner_product(labels.begin(), labels.end(), data.labels.begin(), 0,
                                           std::plus<>(), std::equal_to<>());
      CHECK(right > data.n_rows * 6 / 10);
    }
  }
}

TEST_CASE("targets fitted together equal targets fitted alone") {
  const Data<double> data(90, 9, 3);
  std::vector<std::vector<std::int32_t>> labels(5, data.labels);
  std::vector<std::vector<double>> weights(5);
  std::vector<Target> targets{{data.labels.data(), 3, nullptr, Coding::one_vs_rest}};
  for (int k = 0; k < 5; ++k) {
    for (int i = 0; i < 90; ++i) {
      weights[k].push_back((i + k) % 4);
      labels[k][i] = weights[k][i] == 0 ? -7 : labels[k][i] == k % 3;
    }
    targets.push_back({labels[k].data(), 2, weights[k].data()});
  }
  for (const CdaOptions& options : each_rule_and_search()) {
    for (const MatrixView& x : {data.dense(), data.csr()}) {
      const std::vector<CdaFit> fits = fit_many_cda(x, targets, options);
      REQUIRE(fits.size() == targets.size());
      for (const int k : {0, 1, 5}) {
        CHECK(relative_gap(decision_function(fits[k].model, x),
                           decision_function(fit_cda(x, targets[k], options).model, x)) < 1e-7);
      }
    }
  }
  CHECK(fit_many_cda(data.dense(), {}).empty());
}

TEST_CASE("a matrix of inner products gives the linear model") {
  const Data<double> data(60, 6, 3);
  std::vector<double> products;
  for (Index i = 0; i < data.n_rows; ++i) {
    for (Index k = 0; k < data.n_rows; ++k) {
      const double *a = &data.by_rows[6 * i], *b = &data.by_rows[6 * k];
      products.push_back(std::inner_product(a, a + 6, b, 0.0));
    }
  }
  const MatrixView kernel = dense_view(products.data(), 60, 60);
  for (CdaOptions options : each_rule_and_search()) {
    options.standardize = Standardize::never;
    CdaModel dual = fit_kernel_cda(kernel, {data.target()}, options)[0].model;
    const CdaModel linear = fit_cda(data.dense(), data.target(), options).model;
    // A kernel model's link is always fitted to held-out rows, and this linear one's may not be.
    std::tie(dual.temperature, dual.tail) = std::tie(linear.temperature, linear.tail);
    CHECK(relative_gap(predict_proba(dual, kernel), predict_proba(linear, data.dense())) < 1e-7);
  }
  std::vector<double> gapped(60 * 63, std::nan(""));
  for (Index i = 0; i < 60; ++i) std::copy_n(&products[60 * i], 60, &gapped[63 * i]);
  for (const CdaOptions& options : each_rule()) {
    const CdaModel packed = fit_kernel_cda(kernel, {data.target()}, options)[0].model;
    for (const Layout layout : {Layout::row_major, Layout::column_major}) {
      const MatrixView block = dense_view(gapped.data(), 60, 60, layout, 63);
      const CdaModel strided = fit_kernel_cda(block, {data.target()}, options)[0].model;
      CHECK(relative_gap(predict_proba(strided, block), predict_proba(packed, kernel)) < 1e-9);
    }
  }
  CHECK_REFUSED(fit_kernel_cda(data.dense(), {data.target()}), "square");
}

TEST_CASE("a model decodes by its hinge losses, temperature and priors") {
  const std::vector<float> coef{1, 2, -1};
  const CdaModel model{1, Code::one_vs_one(3), coef, {0, -3, 0.5}, 2, {0.5, 0.25, 0.25}};
  const double row = 1;  // f = 1, -1 and -0.5, so the losses are 1, 0 and 1.5
  const MatrixView x = dense_view(&row, 1, 1);
  const std::vector<double> odds{0.5 * std::exp(-0.5), 0.25, 0.25 * std::exp(-0.75)};
  for (int label = 0; label < 3; ++label) {
    CHECK(decision_function(model, x)[label] == doctest::Approx(std::log(odds[label])));
    CHECK(predict_proba(model, x)[label] ==
          doctest::Approx(odds[label] / (odds[0] + odds[1] + odds[2])));
  }
  CHECK(predict(model, x) == std::vector<std::int32_t>{0});
  CHECK(predict(model, dense_view(&row, 0, 1)).empty());
}

TEST_CASE("the operating point of many rows lies in their one clean gap") {
  std::vector<double> values;
  std::vector<std::uint8_t> positive;
  for (int i = 0; i < 5000; ++i) {
    values.push_back(i * 37 % 1000);
    positive.push_back(values.back() >= 700);
  }
  values[0] = -1e300;
  const OperatingPoint point = operating_point(values.data(), positive.data(), nullptr, 5000);
  CHECK(point.threshold == 699.5);
  CHECK(point.score == doctest::Approx(1));
  CHECK_REFUSED(operating_point(values.data(), positive.data(), nullptr, 2), "no positive row");
}

TEST_CASE("progress rises from 0 to 1 on the calling thread") {
  const Data<float> data(600, 40, 4);
  for (const CdaOptions& options : each_rule_and_search()) {
    for (const Index budget : {1 << 26, 1 << 16}) {
      std::vector<double> shares;
      const auto record = [&, caller = std::this_thread::get_id()](double share) {
        shares.push_back(share);
        return std::this_thread::get_id() == caller;
      };
      fit_cda(data.dense(), data.target(), options, {2, budget, record});
      REQUIRE(shares.size() > 3);
      CHECK(std::is_sorted(shares.begin(), shares.end()));
      CHECK(shares.front() == doctest::Approx(0));
      CHECK(shares.back() == 1);
    }
  }
}

TEST_CASE("the callback cancels at any point, and its exceptions pass through") {
  const Data<float> data(600, 40, 4);
  for (const CdaOptions& options : each_rule_and_search()) {
    for (const double limit : {0.0, 0.5, 1.0}) {
      int refusals = 0;
      const auto go_on = [&](double share) { return (refusals += share >= limit) == 0; };
      CHECK_THROWS_AS(fit_cda(data.csr(), data.target(), options, {2, 1 << 26, go_on}), Cancelled);
      CHECK(refusals == 1);
    }
    const auto fail = [](double) -> bool { throw std::out_of_range("the caller's own"); };
    CHECK_THROWS_AS(fit_cda(data.dense(), data.target(), options, {2, 1 << 26, fail}),
                    std::out_of_range);
  }
}

TEST_CASE("a bad option is named with its value") {
  const Data<double> data(12, 3, 3);
  const auto fit_with = [&](auto field, auto value) {
    CdaOptions options;
    options.*field = value;
    return fit_cda(data.dense(), data.target(), options);
  };
  CHECK_REFUSED(fit_with(&CdaOptions::max_iter, -1), "max_iter=-1");
  CHECK_REFUSED(fit_with(&CdaOptions::tol, std::nan("")), "tol=nan");
  CHECK_REFUSED(fit_with(&CdaOptions::alpha, 0.0), "alpha=0");
  CHECK_REFUSED(fit_with(&CdaOptions::n_folds, 0), "n_folds=0");
  CHECK_REFUSED(fit_with(&CdaOptions::n_null, -2), "n_null=-2");
  CHECK_REFUSED(fit_cda(data.dense(), data.target(), {}, {-1, 1, {}}), "n_threads=-1");
  CHECK_REFUSED(fit_cda(data.dense(), data.target(), {}, {1, 0, {}}), "memory_budget=0");
}

TEST_CASE("a bad target is refused") {
  const Data<double> data(12, 3, 3);
  const MatrixView x = data.dense();
  const std::int32_t* labels = data.labels.data();
  std::vector<double> weights(12, 1);
  weights[4] = -1;
  CHECK_REFUSED(fit_cda(x, {nullptr, 3}), "labels is null");
  CHECK_REFUSED(fit_cda(x, {labels, 1}), "n_classes=1");
  CHECK_REFUSED(fit_cda(x, {labels, -3}), "n_classes=-3");
  CHECK_REFUSED(fit_cda(x, {labels, 2}), "labels[2]=2");
  CHECK_REFUSED(fit_cda(x, {labels, 4}), "Class 3 has no row");
  CHECK_REFUSED(fit_cda(x, {labels, 1 << 30}), "n_classes=1073741824");
  CHECK_REFUSED(fit_cda(x, {labels, 3, weights.data()}), "weights[4]=-1");
  CHECK_REFUSED(fit_cda(x, {labels, 3, nullptr, Code::one_vs_one(4)}), "4 rows");
  CHECK_REFUSED(fit_many_cda(x, {{labels, 3}, {labels, 2}}), "Target 1: labels[2]=2");
  CHECK_REFUSED(check_model_size({nullptr, 1000}, 100000, Scalar::float32), "ovr");
  CHECK_NOTHROW(check_model_size({nullptr, 1000}, 768, Scalar::float64));
}

TEST_CASE("bad rows are refused in a fit and in a prediction") {
  Data<double> data(12, 3, 3);
  const CdaModel model = fit_cda(data.dense(), data.target()).model;
  const auto check_both = [&](const MatrixView& x, const char* words) {
    CHECK_REFUSED(fit_cda(x, data.target()), words);
    CHECK_REFUSED(predict(model, x), words);
  };
  check_both(dense_view<double>(nullptr, 12, 3), "null");
  check_both(dense_view(data.by_rows.data(), -1, 3), "-1 rows");
  check_both(dense_view(data.by_rows.data(), Index{1} << 31, 3), "limit");
  data.by_rows[16] = data.by_columns[17] = std::numeric_limits<double>::infinity();
  check_both(data.views()[0], "infinity in row 5, feature 1");
  check_both(data.views()[1], "infinity in row 5, feature 1");
  data.indices.back() = 3;
  check_both(data.csr(), "index 3 is out of range");
  data.wide_indices.front() = std::int64_t{1} << 32;
  check_both(data.views()[3], "index 4294967296 is out of range");
  ++data.offsets.back();
  check_both(data.csr(), "offsets");
}

TEST_CASE("wild rows are listed, and left out unless the options keep them") {
  Data<float> data(300, 4, 3);
  for (const Index row : {4, 200}) data.by_rows[row * 4 + 1] = -1e6F;
  for (const bool leaves_out : {true, false}) {
    LogisticOptions options;
    options.leave_out_wild_rows = leaves_out;
    const WildRows found = fit_logistic(data.dense(), {data.labels.data(), 3}, options)
                               .summary.wild_rows.value_or(WildRows{});
    CHECK(found.rows == std::vector<Index>{4, 200});
    CHECK(found.left_out == leaves_out);
  }
}

TEST_CASE("empirical priors are the classes' shares") {
  const Data<double> data(10, 3, 3);
  CdaOptions options;
  options.empirical_priors = true;
  CHECK(fit_cda(data.dense(), data.target(), options).model.priors == std::vector{0.4, 0.3, 0.3});
}

TEST_CASE("floats reach the optimum of doubles where two features are nearly equal") {
  Data<float> data(300, 4, 3);
  for (Index row = 0; row < data.n_rows; ++row) {
    for (const int j : {0, 1}) data.by_rows[row * 4 + j] += static_cast<float>(row % 47 * 100000);
  }
  const std::vector<double> wide(data.by_rows.begin(), data.by_rows.end());
  LogisticOptions options;
  options.C = 1;
  const LogisticTarget target{data.labels.data(), 3};
  const LogisticSummary narrow = fit_logistic(data.dense(), target, options).summary;
  const LogisticSummary exact =
      fit_logistic(dense_view(wide.data(), 300, 4), target, options).summary;
  CHECK(narrow.converged);
  CHECK(narrow.objective == doctest::Approx(exact.objective).epsilon(0.01));
}

TEST_CASE_TEMPLATE("a sparse path meets the optimality conditions in any layout", T, float,
                   double) {
  const Data<T> data(90, 40, 3);
  LogisticOptions options;
  options.l1_ratio = 1, options.tol = 1e-6, options.sparsity = Sparsity::features;
  LogisticPath path;
  path.Cs = {1e-3, 2e-3, 1e-2};
  for (const MatrixView& x : data.views()) {
    const auto fits = fit_many_logistic(x, {{data.labels.data(), 3}}, options, {}, path);
    REQUIRE(fits.size() == 3);
    for (std::size_t step = 0; step < 3; ++step) {
      const std::vector<double> chances = predict_proba(fits[step].model, x);
      const auto& coef = std::get<std::vector<T>>(fits[step].model.coef);
      int n_used = 0;
      for (Index j = 0; j < 40; ++j) {
        double squares = 0;
        for (int k = 0; k < 3; ++k) {
          double slope = 0;
          for (Index i = 0; i < 90; ++i)
            slope += data.by_rows[i * 40 + j] * (chances[i * 3 + k] - (data.labels[i] == k));
          squares += slope * slope;
        }
        const double share = std::sqrt(squares) * path.Cs[step];
        CHECK(share < 1.01);
        if (coef[j] != 0) CHECK(share > 0.99);
        n_used += coef[j] != 0;
      }
      CHECK((n_used > 0 && n_used < 40));
    }
  }
}

TEST_CASE("an inconsistent model is refused") {
  const Data<double> data(12, 3, 3);
  const CdaModel sound = fit_cda(data.dense(), data.target()).model;
  const auto predict_after = [&](auto damage) {
    CdaModel model = sound;
    damage(model);
    return predict(model, data.dense());
  };
  CHECK_REFUSED(predict_after([](CdaModel& m) { m.intercept.pop_back(); }), "sizes");
  CHECK_REFUSED(predict_after([](CdaModel& m) { m.code.classes.back() = 3; }), "below 3");
  CHECK_REFUSED(predict_after([](CdaModel& m) { m.code.offsets[1] = 99; }), "offsets");
  CHECK_REFUSED(predict_after([](CdaModel& m) { m.temperature = 0; }), "temperature=0");
  CHECK_REFUSED(predict_after([](CdaModel& m) { m.priors[1] = -1; }), "priors[1]=-1");
  CHECK_REFUSED(predict(sound, dense_view(data.by_rows.data(), 9, 4)), "4 features");
  CHECK_REFUSED(predict(CdaModelView(), data.dense()), "lacks");
}

TEST_CASE("sweeps and samples of a tall matrix end within their gap of the exact optimum") {
  Data<float> data(17000, 64, 12);
  for (Index row = 0; row < data.n_rows; row += 7) data.labels[row] = data.labels[row / 7];
  const LogisticTarget target{data.labels.data(), data.n_classes};
  LogisticOptions exact;
  exact.tol = 1e-6;  // which reads every row as it is stored
  const double least = fit_logistic(data.dense(), target, exact).summary.objective;
  const LogisticSummary swept = fit_logistic(data.dense(), target).summary;
  CHECK(swept.objective == doctest::Approx(least).epsilon(0.005));
  CHECK(swept.objective - swept.gap <= least);
}

TEST_CASE("calibrating on the training rows changes only the probabilities") {
  const Data<double> data(30, 700, 3);
  CdaOptions options;
  const CdaModel held_out = fit_cda(data.dense(), data.target(), options).model;
  options.calibrate_on_held_out_rows = false;
  const CdaModel training = fit_cda(data.dense(), data.target(), options).model;
  CHECK(predict(training, data.dense()) == predict(held_out, data.dense()));
  CHECK(training.temperature != held_out.temperature);
}

TEST_CASE("a summary has the model's objective, and a bound on what is left") {
  for (const Data<double>& data : each_shape<double>()) {
    const LogisticTarget target{data.labels.data(), data.n_classes};
    LogisticOptions options;
    options.C = 1e-4;
    options.max_iter = 2;
    const LogisticFit early = fit_logistic(data.dense(), target, options);
    const std::vector<double> shares = predict_proba(early.model, data.dense());
    double objective = 0;
    for (Index row = 0; row < data.n_rows; ++row)
      objective -= std::log(shares[row * data.n_classes + data.labels[row]]);
    for (const double w : std::get<std::vector<double>>(early.model.coef))
      objective += w * w / (2 * *options.C);
    CHECK(early.summary.objective == doctest::Approx(objective));

    options.max_iter = 100;
    const LogisticSummary late = fit_logistic(data.dense(), target, options).summary;
    CHECK(early.summary.objective - early.summary.gap <= late.objective);
    CHECK(late.gap < 0.05 * late.objective);
  }
  const Data<double> data(60, 5, 3);
  for (const CdaOptions& options : each_rule()) {
    const CdaSummary summary = fit_cda(data.dense(), data.target(), options).summary;
    CHECK(summary.objective.has_value() == (options.weighting == Weighting::margin));
    CHECK(summary.gap.has_value() == summary.objective.has_value());
  }
}
