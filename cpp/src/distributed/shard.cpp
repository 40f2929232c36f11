// The far side of RemoteBackend: runs the driver's operations on one block of local rows.

#include <cmath>

#include "backend/local_sweeps.hpp"
#include "centroda/detail/distributed.hpp"
#include "distributed/messages.hpp"
#include "matrix/typed.hpp"

namespace centroda::detail {

class Shard::Server {
 public:
  // Samples start at phases that the golden ratio spreads out, so small blocks get their share.
  Server(const MatrixView& x, const Target& target, int index, const Execution& execution)
      : x_(x),
        workers_(execution),
        request_{{}, {{target}}},
        backend_(x, request_, workers_, std::fmod(0.5 + index * 0.6180339887, 1)) {}

  Reply serve(std::string request) {
    sum_.clear();
    for (in_ = Message(std::move(request)); !in_.done();) run(in_.get<Operation>());
    in_ = {};
    return {std::move(sum_), {out_.take()}};
  }

 private:
  void run(Operation operation) {
    if (operation <= Operation::open) batch_.reset(), sweeps_.reset();
    if (operation == Operation::open_sweeps) return open_sweeps();
    if (operation >= Operation::class_sums) return run_on_sweeps(operation);
    if (operation == Operation::count_values)
      return sum_.push_back(static_cast<double>(stored_values(x_)));
    if (operation == Operation::set_task) return set_task();
    if (operation == Operation::call)
      return Calls::visit(in_.get<int>(), [this](auto method) { this->call(method); });
    if (operation == Operation::open) {
      outputs_ = in_.get<std::vector<Output>>();
      route_ = in_.get<Route>();
    }
    with_real(backend_.shape.scalar_on(route_),
              [&](auto real) { run_on_batch<decltype(real)>(operation); });
  }

  // Reads a method's arguments, and writes its result.
  template <class Result, class... Arguments>
  void call(Result (LocalBackend::*method)(Arguments...)) {
    const std::tuple<LocalBackend*, std::decay_t<Arguments>...> arguments{
        &backend_, in_.get<std::decay_t<Arguments>>()...};
    if constexpr (std::is_void_v<Result>) {
      std::apply(method, arguments);
    } else {
      out_.put(std::apply(method, arguments));
    }
  }

  void set_task() {
    request_.tasks[0].class_weights = in_.get<std::vector<double>>();
    counts_.resize(2 * in_.get<std::size_t>());
    for (auto& counts : counts_) counts = in_.get<std::vector<std::uint32_t>>();
    request_.tasks[0].splits.clear();
    for (std::size_t at = 0; at < counts_.size(); at += 2) {
      request_.tasks[0].splits.push_back({counts_[at].data(), counts_[at + 1].data()});
    }
  }

  template <class Real>
  void open() {
    const bool gathers = in_.get<bool>();
    batch_ = backend_.open(outputs_, route_);
    for (int output = 0; output < static_cast<int>(outputs_.size()); ++output) {
      const RowVectors<Real>& own = batch_->vectors<Real>(output);
      sum_.insert(sum_.end(), own.side_weights.begin(), own.side_weights.end());
      for (int side = 0; gathers && side < 2; ++side) {
        const Real* weights = own.weights ? own.weights + own.begin(side) : nullptr;
        out_.put(own.size(side),
                 std::vector<Real>(weights, weights ? weights + own.size(side) : nullptr));
      }
    }
  }

  template <class Real>
  void run_on_batch(Operation operation) {
    if (operation == Operation::open) return open<Real>();
    if (!batch_) throw std::runtime_error("The shard has no open batch.");
    if (operation == Operation::hessian) {
      const int first = in_.get<int>();
      const auto factors = in_.get<BySide<double>>();
      sum_ = batch_->hessian(first, factors, in_.get<Features>());
      return;
    }
    if (operation == Operation::focus) return batch_->focus(in_.get<Features>());
    const auto active = in_.get<Active>();
    if (operation == Operation::advance)
      return batch_->advance(active, in_.get<std::vector<Move>>());
    if (operation == Operation::evaluate)
      return reply_with(batch_->evaluate(active, in_.get<std::vector<Trial>>()));
    Directions directions(outputs_.size());
    for (const int output : active) {
      const RowVectors<Real>& own = batch_->vectors<Real>(output);
      if (operation == Operation::accumulate_given) in_.pass_array(own.r, own.n);
      if (operation == Operation::give_projections) out_.pass_array(own.p, own.n);
      if (operation != Operation::project) continue;
      const auto direction = in_.get<std::vector<Real>>();
      directions[output].resize(static_cast<Index>(direction.size()));
      std::copy(direction.begin(), direction.end(), directions[output].data());
    }
    if (operation == Operation::project) return batch_->project(active, directions);
    if (operation == Operation::give_projections) return;
    batch_->accumulate(active, directions);
    sum_.reserve(active.size() * directions[active.at(0)].size());
    for (const int k : active) sum_.insert(sum_.end(), directions[k].begin(), directions[k].end());
  }

  void open_sweeps() {
    const int target = in_.get<int>();
    const auto route = in_.get<Route>();
    sweeps_ = backend_.open_sweeps(target, route, in_.get<Index>());
  }

  void run_on_sweeps(Operation operation) {
    if (!sweeps_) throw std::runtime_error("The shard has no open sweeps.");
    if (operation == Operation::class_sums) sum_ = sweeps_->class_sums();
    if (operation == Operation::forget_doubts) sweeps_->forget_doubts();
    if (operation == Operation::sweep) sweep();
    if (operation == Operation::choose) {
      const auto active = in_.get<Active>();
      const auto count = in_.get<double>();
      const SampleSize size = sweeps_->choose(active, count, in_.get<int>());
      sum_ = {size.work, size.work_of_all};
    }
    if (operation == Operation::give_chosen) {
      const WeightedRows& chosen = static_cast<LocalSweeps&>(*sweeps_).chosen;
      out_.put(chosen, GatheredRows(x_, {chosen.rows.data(), chosen.size()}));
    }
  }

  // The reply has the descents, any centres, and then the loss's sums.
  void sweep() {
    const auto active = in_.get<Active>();
    auto probes = in_.get<std::vector<Probe>>();
    const bool with_centres = in_.get<bool>();
    const std::size_t width = x_.n_features, size = probes.size() * width;
    std::vector<double> weights(size);
    in_.pass_array(weights.data(), size);
    sum_.resize(with_centres ? 2 * size : size);
    for (std::size_t slot = 0; slot < probes.size(); ++slot) {
      probes[slot].weights = &weights[slot * width];
      probes[slot].descent = &sum_[slot * width];
      probes[slot].centre = with_centres ? &sum_[size + slot * width] : nullptr;
    }
    reply_with(sweeps_->sweep(active, probes, nullptr));
  }

  void reply_with(std::vector<LossSums> all) {
    for (LossSums& sums : all) {
      for (const double* number : numbers_of(sums)) sum_.push_back(*number);
    }
  }

  MatrixView x_;
  Workers workers_;
  FitRequest request_;
  std::vector<std::vector<std::uint32_t>> counts_;  // which the request's splits point into
  LocalBackend backend_;
  std::unique_ptr<Batch> batch_;
  std::unique_ptr<SweptRows> sweeps_;
  std::vector<Output> outputs_;  // of the batch
  Route route_;
  std::vector<double> sum_;
  Message in_, out_;
};

Shard::Shard(const MatrixView& x, const Target& target, int index, const Execution& execution) {
  check(x);
  server_ = std::make_unique<Server>(x, target, index, execution);
}

Shard::~Shard() = default;

Reply Shard::serve(const std::string& shared, const std::string& own) {
  return server_->serve(shared + own);
}

}  // namespace centroda::detail
