// The far side of the seam: runs the driver's operations on one block of local rows.

#include <cmath>

#include "backend/local_backend.hpp"
#include "centroda/detail/distributed.hpp"
#include "distributed/messages.hpp"
#include "matrix/distances.hpp"
#include "passes/passes.hpp"
#include "prepare/folds.hpp"

namespace centroda::detail {

class Shard::Server {
 public:
  virtual ~Server() = default;
  virtual Reply serve(Reader& in, Reader& own) = 0;
};

namespace {

template <class Real>
class TypedServer final : public Shard::Server {
 public:
  // Samples start at phases that the golden ratio spreads out, so small blocks get their share.
  TypedServer(const MatrixView& x, const Target& target, int index, const Execution& execution)
      : x_(x),
        workers_(execution),
        target_set_{{target}, {&code_}, {TargetStats{}}, 0},
        rows_(x, Meaning::features, target_set_, workers_,
              std::fmod(0.5 + index * 0.6180339887, 1)) {}

  Reply serve(Reader& in, Reader& own) override {
    sum_.clear();
    while (!in.done()) run(in.get<Operation>(), in, own);
    return {std::move(sum_), {out_.take()}};
  }

 private:
  void run(Operation operation, Reader& in, Reader& own) {
    if (operation == Operation::count) return count();
    if (operation == Operation::measure) return measure(in, own);
    if (operation == Operation::find_outside) return report_outside(read_fence(in));
    if (operation == Operation::leave_out) return leave_out(read_fence(in));
    if (operation == Operation::give_lengths) return give_lengths();
    if (operation == Operation::take_ranks) return take_ranks(own);
    if (operation == Operation::rank_alone) return rank_alone();
    if (operation == Operation::adopt) return adopt(in);
    if (operation == Operation::open) return open(in);
    if (operation == Operation::score) return score(in);
    if (!batch_) throw std::runtime_error("The shard has no open batch.");
    const Active active = in.get_vector<int>();
    if (operation == Operation::advance)
      return batch_->loss().advance(active, in.get_vector<double>());
    if (operation == Operation::project) return project(active, in);
    if (operation == Operation::evaluate) return evaluate(active, in);
    if (operation == Operation::accumulate) return accumulate(active);
    for (const int problem : active) {
      const RowVectors<Real>& vectors = batch_->vectors(problem);
      if (operation == Operation::take_row_weights) own.get(vectors.r, vectors.n);
      if (operation == Operation::give_projections) out_.put(vectors.p, vectors.n);
    }
  }

  Target& target() { return target_set_.targets[0]; }
  TargetStats& stats() { return target_set_.stats[0]; }

  void count() {
    const TargetStats counts = count_classes(target(), x_.n_rows);
    for (const auto* part : {&counts.class_weights, &counts.class_rows, &counts.class_squares}) {
      sum_.insert(sum_.end(), part->begin(), part->end());
    }
    const auto n_used = static_cast<Index>(as_array(counts.class_rows).sum());
    const Moments moments = measure_moments(x_, {target().weights}, workers_).front();
    out_.put(x_.n_rows).put(n_used).put(x_.layout == Layout::csr);
    out_.put(moments.weight).put(moments.mean).put(moments.variance);
  }

  void measure(Reader& in, Reader& own) {
    const Moments moments{0, in.get_vector<double>(), {}};
    sum_ = sum_deviations(x_, {target().weights}, {moments}, workers_).front();
    const auto n_sampled = in.get<Index>(), total = in.get<Index>();
    const RowSample sample = take_rows(x_, target().weights, n_sampled, total, own.get<Index>());
    out_.put(sample.ends).put(sample.features).put(sample.values);
  }

  static Fence read_fence(Reader& in) {
    return {in.get_vector<double>(), in.get_vector<double>(), in.get<double>()};
  }

  void report_outside(const Fence& fence) {
    const Outside outside =
        find_outside(x_, target(), fence, squared_lengths(x_, fence.centre, fence.scale, workers_));
    out_.put(outside.class_rows).put(outside.length).put(outside.length_of_all);
    out_.put(outside.longest).put(outside.wildest);
  }

  void leave_out(const Fence& fence) {
    stats().weights = std::make_shared<const std::vector<double>>(weights_inside(
        target().weights, fence, squared_lengths(x_, fence.centre, fence.scale, workers_)));
    target().weights = stats().weights->data();
  }

  void give_lengths() {
    const Scaling& scaling = *stats().scaling;
    out_.put(labels_in_use(target(), x_.n_rows));
    out_.put(squared_lengths(x_, scaling.mean, scaling.scale, workers_).data(), x_.n_rows);
  }

  void take_ranks(Reader& own) {
    stats().ranks.resize(x_.n_rows);
    own.get(stats().ranks.data(), x_.n_rows);
  }

  void rank_alone() { out_.put(rows_.rank_rows({0}).front()); }

  void adopt(Reader& in) {
    stats().scaling = std::make_shared<const Scaling>(Scaling{
        in.get_vector<double>(), in.get_vector<double>(), in.get<double>(), in.get<bool>()});
    stats().weight_unit = in.get<double>();
    stats().class_weights = in.get_vector<double>();
    target_set_.seed = in.get<std::uint32_t>();
    code_ = {target().n_classes, in.get_vector<Index>(), in.get_vector<std::int32_t>(),
             in.get_vector<std::int8_t>()};
  }

  void open(Reader& in) {
    const std::vector<Problem> problems = in.get_vector<Problem>();
    const auto loss = in.get<LossKind>();
    stats().class_factors = in.get_vector<double>();
    batch_.reset();
    batch_ = rows_.open(problems, Space::features, loss);
    n_problems_ = problems.size();
    for (int problem = 0; problem < static_cast<int>(problems.size()); ++problem) {
      const RowVectors<Real>& vectors = batch_->vectors(problem);
      sum_.insert(sum_.end(), vectors.side_weights.begin(), vectors.side_weights.end());
      if (loss != LossKind::none) continue;
      for (const int side : {0, 1}) {
        const Real* weights = vectors.weights ? vectors.weights + vectors.begin(side) : nullptr;
        out_.put(vectors.size(side));
        out_.put(std::vector<Real>(weights, weights ? weights + vectors.size(side) : nullptr));
      }
    }
  }

  void project(const Active& active, Reader& in) {
    Directions directions(n_problems_);
    std::vector<Real> direction(x_.n_features);
    for (const int problem : active) {
      in.get(direction.data(), x_.n_features);
      directions[problem] = as_array(direction.data(), x_.n_features).template cast<double>();
    }
    batch_->project(active, directions);
  }

  void evaluate(const Active& active, Reader& in) {
    sum_ = batch_->loss().evaluate(active, in.get_vector<double>());
  }

  void accumulate(const Active& active) {
    Directions directions(n_problems_);
    batch_->accumulate(active, directions);
    sum_.reserve(active.size() * x_.n_features);
    for (const int problem : active) {
      sum_.insert(sum_.end(), directions[problem].data(),
                  directions[problem].data() + x_.n_features);
    }
  }

  void score(Reader& in) {
    batch_.reset();
    const SampleRequest request{0, in.get<Fold>(), in.get_vector<double>()};
    std::vector<Real> coef(code_.n_problems() * x_.n_features);
    std::vector<double> intercept(code_.n_problems());
    in.get(coef.data(), static_cast<Index>(coef.size()));
    in.get(intercept.data(), code_.n_problems());
    CdaModelView model;
    model.coef = dense_view(coef.data(), code_.n_problems(), x_.n_features);
    model.code = &code_;
    model.intercept = intercept.data();
    const LossSample sample = rows_.score(request, model);
    out_.put(sample.labels).put(sample.weights).put(sample.losses);
  }

  MatrixView x_;
  Workers workers_;
  Code code_;
  TargetSet target_set_;
  LocalRows<Real> rows_;
  std::unique_ptr<Batch<Real>> batch_;
  std::size_t n_problems_ = 0;
  std::vector<double> sum_;
  Writer out_;
};

}  // namespace

Shard::Shard(const MatrixView& x, const Target& target, int index, const Execution& execution) {
  check(x);
  if (x.scalar == Scalar::float64) {
    server_ = std::make_unique<TypedServer<double>>(x, target, index, execution);
  } else {
    server_ = std::make_unique<TypedServer<float>>(x, target, index, execution);
  }
}

Shard::~Shard() = default;

Reply Shard::serve(const std::string& shared, const std::string& own) {
  Reader shared_in(shared), own_in(own);
  return server_->serve(shared_in, own_in);
}

}  // namespace centroda::detail
