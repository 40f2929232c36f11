// Every loop of every instruction set that this processor runs, against naive loops. Arrays have
// exactly the promised size, so that a sanitizer sees any access past them. The matrix loops get
// small whole numbers, whose sums are exact in any order.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "runtime/workers.hpp"
#include "simd/dispatch.hpp"

namespace {

using namespace centroda::simd;
using centroda::detail::round_up;

constexpr int kLengths[] = {1, 2, 3, 7, 8, 15, 16, 17, 31, 33, 64, 97, 211};

// The same on every platform, and different for each size and seed.
template <class T>
std::vector<T> whole_numbers(Index size, int low, int high, unsigned seed = 0) {
  std::minstd_rand random(static_cast<unsigned>(size) * 31 + seed + 1);
  std::vector<T> values(size);
  for (T& value : values) {
    value = static_cast<T>(low + static_cast<int>((random() >> 8) % (high - low + 1)));
  }
  return values;
}

template <class Real>
std::vector<Real> fractions(Index size, Real largest, unsigned seed) {
  std::vector<Real> values = whole_numbers<Real>(size, -9973, 9973, seed);
  for (Real& value : values) value *= largest / 9973;
  return values;
}

// Rows in separate allocations, with the list of pointers that the loops take.
template <class T>
struct Rows {
  std::vector<std::vector<T>> values;
  std::vector<T*> pointers;

  Rows(int n_rows, Index width, int low, int high, int lookahead = 0) {
    for (int i = 0; i < n_rows; ++i) {
      pointers.push_back(values.emplace_back(whole_numbers<T>(width, low, high, i)).data());
    }
    pointers.insert(pointers.end(), lookahead, values.back().data());
  }
};

template <class Body>
void for_each_table(Body body) {
  for (const Kernels* table : supported_kernels()) {
    INFO("instruction set ", std::string(table->name));
    body(*table);
  }
}

template <class Body>
void for_each_table_and_length(Body body) {
  for_each_table([&](const Kernels& table) {
    for (const int n : kLengths) {
      CAPTURE(n);
      body(table, n);
    }
  });
}

// Every count of problems up to two blocks of registers meets short and long rows and tiles.
template <class Body>
void for_each_dense_shape(Body body) {
  for_each_table_and_length([&](const Kernels& table, int n_features) {
    for (int n_problems = 1; n_problems <= 20; ++n_problems) {
      const bool full = n_problems == n_features % 7 + 1;
      const int n_rows = full ? kTileRows : (n_problems * 7 + n_features) % 26 + 1;
      CAPTURE(n_problems);
      CAPTURE(n_rows);
      body(table, n_rows, n_features, n_problems);
    }
  });
}

template <class In, class I>
void check_sparse_loops(const Kernels& table, int lanes) {
  using Real = RealFor<In>;
  constexpr int kRows = 30, kFeatures = 11;
  std::vector<I> offsets{0};
  for (int row = 0; row < kRows; ++row) offsets.push_back(offsets.back() + row * 7 % 19);
  const auto values = whole_numbers<In>(offsets.back(), 0, 255);
  const auto indices = whole_numbers<I>(offsets.back(), 0, kFeatures - 1, 1);
  const CsrArrays<In, I> csr{values.data(), indices.data(), offsets.data()};
  const std::vector<std::int32_t> rows{0, 1, 2, 3, 5, 8, 11, 13, 19, 21, kRows - 1};
  const auto n_rows = static_cast<int>(rows.size());

  const auto by_feature = whole_numbers<Real>(Index{kFeatures} * lanes, -9, 9, 2);
  const auto by_row = whole_numbers<Real>(Index{n_rows} * lanes, -9, 9, 3);
  std::vector<Real> projections(by_row.size()), sums = by_feature;
  for (int i = 0; i < n_rows; ++i) {
    for (I at = offsets[rows[i]]; at < offsets[rows[i] + 1]; ++at) {
      for (int lane = 0; lane < lanes; ++lane) {
        projections[i * lanes + lane] += values[at] * by_feature[indices[at] * lanes + lane];
        sums[indices[at] * lanes + lane] += values[at] * by_row[i * lanes + lane];
      }
    }
  }
  const auto& loops = sparse_kernels<In, I>({}, table);
  std::vector<Real> found = by_row;
  loops.project(csr, rows.data(), n_rows, lanes, by_feature.data(), found.data());
  CHECK(found == projections);
  found = by_feature;
  loops.accumulate(csr, rows.data(), n_rows, lanes, by_row.data(), found.data());
  CHECK(found == sums);
}

template <class Real>
doctest::Approx near(double value, double scale) {
  return doctest::Approx(value).epsilon(32 * std::numeric_limits<Real>::epsilon()).scale(scale);
}

template <class Real>
void check_logistic(const Kernels& table, int n, Real sign, bool weighted) {
  const Real step = 0.5, shift = -0.25;
  auto q = whole_numbers<Real>(n, -9, 9), p = whole_numbers<Real>(n, -6, 6, 1);
  if (n > 7) q[n / 2] = 1e4, q[n / 3] = -1e4;
  const auto weights = whole_numbers<Real>(n, 1, weighted ? 5 : 1, 2);
  std::vector<Real> r(n);
  const MarginSums found = vector_kernels<Real>(table).logistic(
      q.data(), p.data(), weighted ? weights.data() : nullptr, n, sign, step, shift, r.data());
  MarginSums sums{};
  double worst = 0;
  for (int i = 0; i < n; ++i) {
    const double margin = sign * (q[i] + step * p[i] + shift), weight = weights[i];
    const double residual = weight / (1 + std::exp(margin));
    const double curvature = residual / (1 + std::exp(-margin));
    sums.loss += weight * (std::max(0.0, -margin) + std::log1p(std::exp(-std::abs(margin))));
    sums.correct += margin > 0 ? weight : 0;
    sums.r += residual;
    sums.rp += residual * p[i];
    sums.h += curvature;
    sums.hp += curvature * p[i];
    sums.hpp += curvature * p[i] * p[i];
    worst = std::max(worst, std::abs(r[i] - residual) / (residual + 1e-9));
  }
  for (Real& value : r) value /= -4;
  const MarginSums again = vector_kernels<Real>(table).logistic_derivatives(
      r.data(), p.data(), weighted ? weights.data() : nullptr, n, -4);
  CHECK(again.r == near<Real>(sums.r, 0));
  CHECK(again.rp == near<Real>(sums.rp, 6 * sums.r));
  CHECK(again.h == near<Real>(sums.h, sums.r));
  CHECK(again.hp == near<Real>(sums.hp, 6 * sums.r));
  CHECK(again.hpp == near<Real>(sums.hpp, 36 * sums.r));
  CHECK(worst == near<Real>(0, 1));
  CHECK(found.correct == sums.correct);
  CHECK(found.loss == near<Real>(sums.loss, 0));
  CHECK(found.r == near<Real>(sums.r, 0));
  CHECK(found.rp == near<Real>(sums.rp, 6 * sums.r));
  CHECK(found.h == near<Real>(sums.h, 0));
  CHECK(found.hp == near<Real>(sums.hp, 6 * sums.h));
  CHECK(found.hpp == near<Real>(sums.hpp, sums.h));
}

template <class Real>
void check_softmax_tile(const Kernels& table, int n_rows, int n_classes) {
  constexpr Real kFactor = 0.25, kLeast = 0.01F;
  const auto scores = fractions<Real>(Index{n_classes} * kTileRows, 6, 0);
  const auto biases = fractions<Real>(n_classes, 2, 1);
  const auto units = whole_numbers<Real>(n_classes, 1, 4);
  auto labels = whole_numbers<Real>(n_rows, 0, n_classes - 1);
  auto weights = whole_numbers<Real>(n_rows, 1, 3, 1);
  labels.resize(kTileRows), weights.resize(kTileRows);
  std::vector<Real> residuals = scores, curvatures(scores.size()), doubts(kTileRows),
                    by_class(3 * biases.size());
  std::vector<std::uint32_t> rivals(2 * std::size_t{kTileRows});
  double totals[2] = {};
  vector_kernels<Real>(table).softmax_residuals(
      {residuals.data(), curvatures.data(), labels.data(), weights.data(), doubts.data(),
       rivals.data(), n_rows, n_classes},
      biases.data(), units.data(), kFactor, kLeast, totals, by_class.data());

  double loss = 0, right = 0, worst = 0;
  int wrong_rivals = 0;
  std::vector<double> sums(by_class.size()), odds(n_classes);
  for (int i = 0; i < n_rows; ++i) {
    double total = 0, doubt = 0;
    for (int k = 0; k < n_classes; ++k)
      total += odds[k] = std::exp(double{scores[k * kTileRows + i]} + biases[k]);
    const auto own = static_cast<int>(labels[i]);
    loss += weights[i] * std::log(total / odds[own]);
    right += odds[own] == *std::max_element(odds.begin(), odds.end()) ? weights[i] : 0;
    for (int k = 0; k < n_classes; ++k) {
      const double chance = odds[k] / total, weight = kFactor * weights[i];
      const double wanted[] = {weight * ((k == own) - chance), weight * chance * (1 - chance),
                               weight * std::abs((k == own) - chance)};
      for (int s = 0; s < 3; ++s) sums[3 * k + s] += wanted[s];
      doubt += wanted[2] * units[k];
      worst = std::max({worst, std::abs(residuals[k * kTileRows + i] - wanted[0]),
                        std::abs(curvatures[k * kTileRows + i] - wanted[1])});
      const bool is_rival = (rivals[k / 32 * kTileRows + i] >> k % 32 & 1) != 0;
      wrong_rivals += is_rival != (chance > kLeast) && std::abs(chance - kLeast) > 1e-6;
    }
    worst = std::max(worst, std::abs(doubts[i] - doubt) / 8);
  }
  CHECK(worst < 32 * std::numeric_limits<Real>::epsilon());
  CHECK(wrong_rivals == 0);
  CHECK(totals[0] == near<Real>(loss, n_rows));
  CHECK(totals[1] == right);
  for (std::size_t at = 0; at < sums.size(); ++at)
    CHECK(by_class[at] == near<Real>(sums[at], n_rows));
}

}  // namespace

TEST_CASE_TEMPLATE("dense rows are projected", In, float, double, std::uint8_t) {
  using Real = RealFor<In>;
  for_each_dense_shape([](const Kernels& table, int n_rows, int n_features, int n_problems) {
    const Rows<In> x(n_rows, n_features, 0, 255, kLookahead);
    const Rows<Real> directions(n_problems, n_features, -9, 9);
    std::vector<Real> tile(Index{n_problems} * kTileRows, 7);
    matrix_kernels<In>(table).dense.project(x.pointers.data(), n_rows, directions.pointers.data(),
                                            n_problems, n_features, tile.data());
    int wrong = 0;
    for (int k = 0; k < n_problems; ++k) {
      for (int i = 0; i < n_rows; ++i) {
        Real sum = 0;
        for (int j = 0; j < n_features; ++j) sum += x.values[i][j] * directions.values[k][j];
        wrong += tile[k * kTileRows + i] != sum;
      }
    }
    CHECK(wrong == 0);
  });
}

TEST_CASE_TEMPLATE("dense rows are accumulated, within a slab", In, float, double, std::uint8_t) {
  using Real = RealFor<In>;
  for_each_dense_shape([](const Kernels& table, int n_rows, int n_features, int n_problems) {
    const Rows<In> x(n_rows, n_features, 0, 255, kLookahead);
    const auto tile = whole_numbers<Real>(Index{n_problems} * kTileRows, -9, 9);
    const Rows<Real> before(n_problems, round_up(n_features, kPadding), -9, 9);
    const Rows<Real> sums(n_problems, round_up(n_features, kPadding), -9, 9);
    const int begin = n_problems % 2 == 0 && n_features > kPadding ? kPadding : 0;
    const int end = n_problems % 3 == 0 ? std::min(n_features, 2 * kPadding) : n_features;
    matrix_kernels<In>(table).dense.accumulate(x.pointers.data(), n_rows, tile.data(), n_problems,
                                               begin, end, sums.pointers.data());
    int wrong = 0;
    for (int k = 0; k < n_problems; ++k) {
      for (int j = 0; j < n_features; ++j) {
        Real sum = before.values[k][j];
        for (int i = 0; i < n_rows && j >= begin && j < end; ++i) {
          sum += tile[k * kTileRows + i] * x.values[i][j];
        }
        wrong += sums.values[k][j] != sum;
      }
    }
    CHECK(wrong == 0);
  });
}

TEST_CASE_TEMPLATE("moments are summed about a shift", In, float, double, std::uint8_t) {
  for_each_table_and_length([](const Kernels& table, int n_features) {
    for (const int n_rows : {1, 2, 7, 21, kTileRows}) {
      const Rows<In> x(n_rows, n_features, 0, 255, kLookahead);
      const auto weights = whole_numbers<double>(n_rows, 0, 5);
      const auto shift = whole_numbers<double>(round_up(n_features, kPadding), 0, 99);
      std::vector<double> first(shift.size(), 1), second(shift.size(), 2);
      matrix_kernels<In>(table).dense.moments(x.pointers.data(), n_rows, weights.data(),
                                              shift.data(), n_features, first.data(),
                                              second.data());
      int wrong = 0;
      for (int j = 0; j < n_features; ++j) {
        for (int i = 0; i < n_rows; ++i) {
          const double d = x.values[i][j] - shift[j];
          first[j] -= weights[i] * d;
          second[j] -= weights[i] * d * d;
        }
        wrong += first[j] != 1 || second[j] != 2;
      }
      CHECK(wrong == 0);
    }
  });
}

TEST_CASE_TEMPLATE("rows are shifted and columns transposed", In, float, double, std::uint8_t) {
  using Real = RealFor<In>;
  for_each_table_and_length([](const Kernels& table, Index n_features) {
    const auto& loops = matrix_kernels<In>(table).dense;
    const Index width = round_up(n_features, kPadding);
    const auto row = whole_numbers<In>(n_features, 0, 255);
    const auto shift = whole_numbers<Real>(n_features, -9, 9, 1);
    std::vector<Real> out(width);
    loops.subtract(row.data(), shift.data(), n_features, out.data());
    int wrong = 0;
    for (Index j = 0; j < n_features; ++j) wrong += out[j] != row[j] - shift[j];
    CHECK(wrong == 0);

    for (const Index n_rows : {1, 5, 16, 35}) {
      const Index stride = n_rows + 3;
      const auto columns = whole_numbers<In>((n_features - 1) * stride + n_rows, 0, 255);
      std::vector<Real> rows(n_rows * width);
      loops.transpose(columns.data(), stride, n_rows, n_features, rows.data(), width);
      for (Index i = 0; i < n_rows; ++i) {
        for (Index j = 0; j < n_features; ++j) {
          wrong += rows[i * width + j] != columns[j * stride + i];
        }
      }
      CHECK(wrong == 0);
    }
  });
}

TEST_CASE_TEMPLATE("sparse rows serve each number of lanes", In, float, double, std::uint8_t) {
  for_each_table([](const Kernels& table) {
    for (const int lanes : {1, 4, kMostLanes}) {
      CAPTURE(lanes);
      check_sparse_loops<In, std::int32_t>(table, lanes);
      check_sparse_loops<In, std::int64_t>(table, lanes);
    }
  });
}

TEST_CASE_TEMPLATE("logistic sums match the library's exp and log", Real, float, double) {
  for_each_table_and_length([](const Kernels& table, int n) {
    check_logistic<Real>(table, n, 1, false);
    check_logistic<Real>(table, 13 * n, -1, true);
  });
}

TEST_CASE_TEMPLATE("the logistic loss keeps its digits, however small or even", Real, float,
                   double) {
  for_each_table_and_length([](const Kernels& table, int n) {
    std::vector<Real> zeros(40 * n), r(zeros);
    for (const Real margin : {0, 3, 30}) {
      const MarginSums sums = vector_kernels<Real>(table).logistic(
          zeros.data(), zeros.data(), nullptr, 40 * n, 1, 0, margin, r.data());
      CHECK(sums.loss == near<Real>(40 * n * std::log1p(std::exp(-double{margin})), 0));
    }
  });
}

TEST_CASE("gaps are counted down each column") {
  for_each_table_and_length([](const Kernels& table, int width) {
    constexpr int kRows = 9;
    const auto values = whole_numbers<double>(kRows * width, -3, 3);
    const auto units = whole_numbers<double>(width, 1, 6, 1);
    std::vector<GapCounts> counts(width);
    table.count_gaps(values.data(), kRows, width, units.data(), 0.5, counts.data());
    for (int j = 0; j < width; ++j) {
      for (int i = 0; i < kRows; ++i) {
        counts[j].zeros -= values[i * width + j] == 0;
        if (i == 0) continue;
        const double gap = std::abs(values[i * width + j] - values[(i - 1) * width + j]);
        counts[j].close -= gap < units[j] / 2, counts[j].equal -= gap == 0;
      }
      CHECK((counts[j].close == 0 && counts[j].equal == 0 && counts[j].zeros == 0));
    }
  });
}

TEST_CASE_TEMPLATE("a tile's softmax matches the library's exp and log", Real, float, double) {
  for_each_table_and_length([](const Kernels& table, int n_rows) {
    check_softmax_tile<Real>(table, n_rows, 3);
    check_softmax_tile<Real>(table, n_rows, 37);
  });
}

TEST_CASE_TEMPLATE("exp is accurate, and negligible far below zero", Real, float, double) {
  for_each_table_and_length([](const Kernels& table, int n) {
    std::vector<Real> x = fractions<Real>(n, 35, 0);
    for (Real& value : x) value = -std::abs(value);
    x.insert(x.end(), {0, -1e30F, -std::numeric_limits<Real>::infinity()});
    std::vector<Real> found = x;
    vector_kernels<Real>(table).exp(found.data(), n + 3);
    for (int i = 0; i <= n; ++i) CHECK(found[i] == near<Real>(std::exp(double{x[i]}), 0));
    for (int i = n + 1; i < n + 3; ++i) CHECK((found[i] >= 0 && found[i] < 1e-15));
  });
}

TEST_CASE_TEMPLATE("log is accurate over the whole range", Real, float, double) {
  using Limits = std::numeric_limits<Real>;
  for_each_table_and_length([](const Kernels& table, int n) {
    std::vector<Real> x = fractions<Real>(n, 40, 0);
    for (Real& value : x) value = std::exp(value);
    x.insert(x.end(), {1, 2, 1 - Limits::epsilon(), Limits::min(), Limits::max()});
    std::vector<Real> found = x;
    vector_kernels<Real>(table).log(found.data(), n + 5);
    for (int i = 0; i < n + 5; ++i) CHECK(found[i] == near<Real>(std::log(double{x[i]}), 1));
    CHECK(found[n] == 0);
  });
}

TEST_CASE_TEMPLATE("values widen to doubles, alone or into a sum", Real, float, double) {
  for_each_table_and_length([](const Kernels& table, int n) {
    const auto values = whole_numbers<Real>(n, -99, 99);
    const auto scale = whole_numbers<double>(n, 1, 9, 1);
    std::vector<double> sums(n, std::numeric_limits<double>::quiet_NaN());
    vector_kernels<Real>(table).widen(values.data(), nullptr, n, false, sums.data());
    vector_kernels<Real>(table).widen(values.data(), scale.data(), n, true, sums.data());
    table.doubles.widen(sums.data(), scale.data(), n, false, sums.data());
    for (int j = 0; j < n; ++j) CHECK(sums[j] == (values[j] + values[j] * scale[j]) * scale[j]);
  });
}

TEST_CASE_TEMPLATE("narrowed values meet the centre as they were rounded", Real, float, double) {
  for_each_table_and_length([](const Kernels& table, int n) {
    const auto values = fractions<double>(n, 1, 0), scale = fractions<double>(n, 3, 1);
    const auto centre = whole_numbers<double>(n, -9, 9);
    std::vector<Real> out(n);
    const double found = vector_kernels<Real>(table).narrow(values.data(), 7, scale.data(),
                                                            centre.data(), n, out.data());
    double expected = 0;
    for (int j = 0; j < n; ++j) {
      CHECK(out[j] == static_cast<Real>(7 * values[j] * scale[j]));
      expected += out[j] * centre[j];
    }
    CHECK(std::abs(found - expected) < 1e-11);
  });
}

TEST_CASE_TEMPLATE("vectors combine in place, and equal rows stay tied", Real, float, double) {
  for_each_table_and_length([](const Kernels& table, int n) {
    const Real a = 0.6F, b = -0.8F;
    auto q = fractions<Real>(n, 1, 0), p = fractions<Real>(n, 1, 1);
    for (Real& value : q) value += 5;  // so that no zero of padding is within the range
    q.back() = q.front();
    p.back() = p.front();
    std::vector<Real> out = q;
    const Range<Real> range =
        vector_kernels<Real>(table).combine(out.data(), p.data(), a, b, n, out.data());
    for (int i = 0; i < n; ++i) CHECK(out[i] == near<Real>(double{a} * q[i] + double{b} * p[i], 0));
    CHECK(out.back() == out.front());
    CHECK(range.low == *std::min_element(out.begin(), out.end()));
    CHECK(range.high == *std::max_element(out.begin(), out.end()));
  });
}

TEST_CASE_TEMPLATE("values are bucketed, selected and searched", Real, float, double) {
  for_each_table_and_length([](const Kernels& table, int n) {
    const auto& loops = vector_kernels<Real>(table);
    const auto values = whole_numbers<Real>(n, -20, 60);
    std::vector<std::int32_t> buckets(n), expected, inside, positions(n + kPadding);
    for (int i = 0; i < n; ++i) {
      expected.push_back(std::min(15, static_cast<int>(values[i] + 20) / 4));
      if (expected[i] >= 3 && expected[i] <= 9) inside.push_back(i);
    }
    loops.bucket(values.data(), n, -20, 0.25, 15, buckets.data());
    CHECK(buckets == expected);
    positions.resize(loops.select(expected.data(), n, 3, 9, positions.data()));
    CHECK(positions == inside);

    for (const Real bound : {Real{-99}, values[0], Real{60}}) {
      Real least = std::numeric_limits<Real>::infinity();
      for (const Real value : values) least = value > bound ? std::min(least, value) : least;
      CHECK(loops.next_above(values.data(), n, bound) == least);
    }
  });
}

TEST_CASE("performance scores follow their definition") {
  constexpr int kPositives = 3, kNegatives = 5, kCount = (kPositives + 1) * (kNegatives + 1);
  std::vector<double> tp, tn, scores(kCount);
  for (int i = 0; i < kCount; ++i) {
    tp.push_back(i % (kPositives + 1));
    tn.push_back((i - tp[i]) / (kPositives + 1));
  }
  for_each_table([&](const Kernels& table) {
    table.scores(tp.data(), tn.data(), kCount, kPositives, kNegatives, scores.data());
    for (int i = 0; i < kCount; ++i) {
      const double errors = kPositives - tp[i] + kNegatives - tn[i];
      const double tpr = tp[i] / kPositives, tnr = tn[i] / kNegatives;
      const double ac = i == 0 ? 0 : 2 * tpr * tnr / (tpr + tnr);
      const double f = 2 * tp[i] / (2 * tp[i] + errors) + 2 * tn[i] / (2 * tn[i] + errors);
      CHECK(scores[i] == near<double>((f + ac) / 3, 1));
    }
  });
}

TEST_CASE("the passes over compact rows are exact up to the rounding to 16 bits") {
  for_each_dense_shape([](const Kernels& table, int n_rows, int n_features, int n_problems) {
#if !defined(__x86_64__) && !defined(__aarch64__)
    if (table.compact.project == nullptr) return;
#endif
    REQUIRE((table.compact.project != nullptr));
    const Rows<float> rows(n_rows, n_features, -99, 99), lines(n_problems, n_features, -9, 9);
    const std::vector<float> ones(n_features, 1);
    // The float of a row ends its padding, and that of a direction follows it.
    const auto compacted = [&](const Rows<float>& source, Index size, int lookahead) {
      Rows<std::int16_t> copy(static_cast<int>(source.values.size()), size, 0, 0, lookahead);
      for (std::size_t i = 0; i < source.values.size(); ++i) {
        const float unit =
            table.floats.compact(source.pointers[i], ones.data(), n_features, copy.pointers[i]);
        std::memcpy(copy.pointers[i] + size - 2, &unit, sizeof unit);
      }
      return copy;
    };
    const Index width = round_up(n_features, kCompactPadding);
    const auto x =
        compacted(rows, round_up(n_features + 2, kCompactPadding), kCompactLookahead + 1);
    const auto w = compacted(lines, width + 2, 0);

    const auto factors = fractions<float>(Index{n_problems} * kTileRows, 1, 0);
    std::vector<float> tile(factors.size());
    Rows<float> sums(n_problems, width, 0, 0);
    table.compact.project(x.pointers.data(), n_rows, w.pointers.data(), n_problems, n_features,
                          tile.data());
    table.compact.accumulate(x.pointers.data(), n_rows, factors.data(), n_problems, n_features, 0,
                             n_features, sums.pointers.data());
    double worst_dot = 0, worst_sum = 0;
    for (int k = 0; k < n_problems; ++k) {
      std::vector<double> sum(sums.pointers[k], sums.pointers[k] + n_features);
      for (int i = 0; i < n_rows; ++i) {
        double dot = tile[k * kTileRows + i];
        for (int j = 0; j < n_features; ++j) {
          dot -= rows.values[i][j] * lines.values[k][j];
          sum[j] -= rows.values[i][j] * factors[k * kTileRows + i];
        }
        worst_dot = std::max(worst_dot, std::abs(dot));
      }
      for (const double error : sum) worst_sum = std::max(worst_sum, std::abs(error));
    }
    CHECK(worst_dot < 0.05 * n_features);
    CHECK(worst_sum < 0.05 * n_rows);
  });
}
