#include "model/tournament.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "matrix/dense_reader.hpp"
#include "model/decoding.hpp"

namespace centroda::detail {
namespace {

using simd::kTileRows;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// A bound adds a loss's terms in another order, so rounding may lift it a little above the loss.
constexpr double kRounding = 1 + 1e-9;

// The place of the pair (a, b), a < b, in Code::one_vs_one.
Index problem_of(Index a, Index b, Index n_classes) {
  return a * (2 * n_classes - a - 1) / 2 + (b - a - 1);
}

// One worker's tournaments, for a block of rows at a time. In each round, every open row scores the
// pairs of one class, its contender. Rows with the same contender share the loads of coefficients.
template <class Real>
class Tournament {
 public:
  Tournament(const MatrixView& x, const CdaModelView& model, const std::vector<double>& reach)
      : model_(model),
        reach_(reach),
        n_classes_(model.code->n_classes),
        reader_(x),
        converted_(n_classes_ - 1),
        directions_(n_classes_ - 1),
        intercepts_(n_classes_ - 1),
        waiting_(n_classes_),
        playing_(n_classes_) {}

  // Hands the rows [begin, end) to the sink, or sets their entries of `unsettled`.
  void play(Index begin, Index end, const LossSink& sink, std::uint8_t* unsettled) {
    start(begin, end);
    // After K / 4 rounds a row has cost half as much as all its pairs would.
    for (int round = 0; round < n_classes_ / 4 && n_waiting_ > 0; ++round) {
      playing_.swap(waiting_);
      n_waiting_ = 0;
      for (int contender = 0; contender < n_classes_; ++contender) {
        if (!playing_[contender].empty()) score_pairs(contender, playing_[contender]);
        playing_[contender].clear();
      }
    }
    for (Index row = 0; row < end - begin; ++row) {
      if (standings_[row].settled) {
        sink(begin + row, &losses_[row * n_classes_]);
      } else {
        unsettled[begin + row] = 1;
      }
    }
  }

 private:
  struct Standing {
    double least = kInfinity;    // of the contenders' losses
    double ceiling = kInfinity;  // a class whose loss is above it cannot win
    bool settled = false;
  };

  void start(Index begin, Index end) {
    reader_.open(begin, end);
    first_row_ = begin;
    n_waiting_ = end - begin;
    standings_.assign(n_waiting_, {});
    losses_.assign(n_waiting_ * n_classes_, 0);
    is_exact_.assign(losses_.size(), 0);
    for (std::vector<Index>& rows : waiting_) rows.clear();
    waiting_[0].resize(n_waiting_);
    std::iota(waiting_[0].begin(), waiting_[0].end(), 0);
  }

  void score_pairs(int contender, const std::vector<Index>& rows) {
    const int n_pairs = n_classes_ - 1;
    for (int pair = 0; pair < n_pairs; ++pair) {
      const Index problem = pair < contender ? problem_of(pair, contender, n_classes_)
                                             : problem_of(contender, pair + 1, n_classes_);
      directions_[pair] = coef_rows(model_.coef, problem, 1, converted_[pair]);
      intercepts_[pair] = model_.intercept[problem];
    }
    Real* tile = tile_.hold(Index{n_pairs} * kTileRows);
    const auto n_rows = static_cast<Index>(rows.size());
    for (Index top = 0; top < n_rows; top += kTileRows) {
      const auto count = static_cast<int>(std::min<Index>(kTileRows, n_rows - top));
      reader_.read(
          count, 0, [&](Index i) { return first_row_ + rows[top + i]; },
          [&](const auto& loops, const auto* pointers) {
            loops.project(pointers, count, directions_.data(), n_pairs, model_.coef.n_features,
                          tile);
          });
      for (int i = 0; i < count; ++i) advance(rows[top + i], contender, tile + i);
    }
  }

  // Records a row's products with the contender's pairs, and chooses its next contender.
  void advance(Index row, int contender, const Real* products) {
    double* losses = &losses_[row * n_classes_];
    std::uint8_t* is_exact = &is_exact_[row * n_classes_];
    // By how much the other class of a pair beats the contender.
    const auto lead = [&](int pair) {
      const double f = products[Index{pair} * kTileRows] + intercepts_[pair];
      return pair < contender ? -f : f;
    };

    double loss = 0;
    for (int pair = 0; pair < n_classes_ - 1; ++pair) loss += hinge(lead(pair));
    if (!std::isfinite(loss)) return;  // left unsettled, for the full pass to name the cause
    losses[contender] = loss;
    is_exact[contender] = 1;
    Standing& standing = standings_[row];
    if (loss < standing.least) standing = {loss, (loss + reach_[contender]) * kRounding};

    // The next contender is the class still in reach that has done best so far.
    int next = -1;
    double best = kInfinity;
    for (int pair = 0; pair < n_classes_ - 1; ++pair) {
      const int other = pair + (pair >= contender);
      if (is_exact[other]) continue;
      const double record = losses[other] - lead(pair);
      losses[other] += hinge(-lead(pair));
      if (losses[other] <= standing.ceiling && (next < 0 || record < best)) {
        next = other;
        best = record;
      }
    }
    standing.settled = next < 0;
    if (standing.settled) return;
    waiting_[next].push_back(row);
    ++n_waiting_;
  }

  const CdaModelView& model_;
  const std::vector<double>& reach_;
  int n_classes_;
  DenseReader<Real> reader_;

  // Of the contender's pairs, in the order of their other classes.
  std::vector<Buffer<Real>> converted_;
  std::vector<const Real*> directions_;
  std::vector<double> intercepts_;
  Buffer<Real> tile_;

  // Of the block's rows.
  Index first_row_ = 0, n_waiting_ = 0;
  std::vector<Standing> standings_;
  std::vector<double> losses_;  // rows by classes; a lower bound unless is_exact_
  std::vector<std::uint8_t> is_exact_;
  std::vector<std::vector<Index>> waiting_, playing_;  // by contender: next round, this round
};

// Returns a flag for each row that it left unsettled.
template <class Real>
std::vector<std::uint8_t> play_all(const MatrixView& x, const CdaModelView& model,
                                   const std::vector<double>& reach, Workers& workers,
                                   const LossSink& sink) {
  // More rows share more loads. The limits keep a block's losses to 2 MB, and Ctrl-C prompt.
  Index most = std::min(Index{1} << 18, (Index{1} << 28) / x.n_features) / model.code->n_classes;
  if (const DenseReader<Real> reader(x); !reader.in_place())
    most = std::min(most, 8 * reader.staged_rows());
  const Index n_blocks = round_up(ceil_div(x.n_rows, std::max<Index>(most, 1)), workers.count());
  auto tournaments = workers.one_each<Tournament<Real>>(x, model, reach);
  std::vector<std::uint8_t> unsettled(x.n_rows);
  workers.for_parts(x.n_rows, ceil_div(x.n_rows, n_blocks), [&](Interval block, int worker) {
    tournaments[worker].play(block.begin, block.end, sink, unsettled.data());
  });
  return unsettled;
}

}  // namespace

bool tournament_pays(const MatrixView& x, const Code& code) {
  constexpr int kFewestClasses = 20;
  const Index n_classes = code.n_classes;
  if (x.layout == Layout::csr || n_classes < kFewestClasses ||
      code.n_problems() != n_classes * (n_classes - 1) / 2 ||
      code.offsets.back() != 2 * code.n_problems()) {
    return false;
  }
  // Every problem has both signs, so each has exactly two entries.
  Index entry = 0;
  for (int a = 0; a < n_classes; ++a) {
    for (int b = a + 1; b < n_classes; ++b, entry += 2) {
      if (code.classes[entry] != a || code.classes[entry + 1] != b || code.signs[entry] > 0) {
        return false;
      }
    }
  }
  return true;
}

void for_each_deciding_loss(const MatrixView& x, const CdaModelView& model,
                            const std::vector<double>& reach, Workers& workers,
                            const LossSink& sink) {
  const std::vector<std::uint8_t> unsettled = with_real(x.scalar, [&](auto real) {
    return play_all<decltype(real)>(x, model, reach, workers, sink);
  });
  std::vector<std::int32_t> rows;
  for (Index row = 0; row < x.n_rows; ++row) {
    if (unsettled[row]) rows.push_back(static_cast<std::int32_t>(row));
  }
  if (rows.empty()) return;
  for_each_loss(x, {rows.data(), static_cast<Index>(rows.size())}, model, workers,
                [&](Index place, double* losses) { sink(rows[place], losses); });
}

}  // namespace centroda::detail
