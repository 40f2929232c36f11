// The prototype classifiers, a row at a time. centroda/lfda_proto.hpp gives the formulas.

#include <algorithm>

#include "matrix/arrays.hpp"
#include "predictor/linear_map.hpp"
#include "predictor/row_model.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

std::unique_ptr<const LinearMap> map_or_null(const double* weights, Index n_outputs,
                                             Index n_features, const double* biases = nullptr) {
  if (n_outputs == 0) return nullptr;
  return LinearMap::make(dense_view(weights, n_outputs, n_features), biases);
}

class PrototypeRowModel final : public RowModel {
 public:
  PrototypeRowModel(const FeatureMapView& map, const LfdProtoView& model)
      : width_(model.n_features),
        n_components_(model.n_components),
        n_terms_(n_components_ > 0 ? model.n_support : model.n_classes),
        frame_{checked_copy(model.origin, width_), checked_copy(model.scales, width_)},
        unit_length_(map.unit_length || model.origin != nullptr),
        random_features_(map_or_null(map.random_directions, map.n_random_features, map.n_features)),
        mean_(checked_copy(model.mean, width_)),
        terms_(map_or_null(model.weights, n_terms_, width_, model.biases)),
        embedding_(map_or_null(model.components, n_components_, width_)),
        support_(checked_copy(model.embedded_support, model.n_support * n_components_)),
        temperature_(model.temperature) {
    if (embedding_) offsets_.assign(model.class_offsets, model.class_offsets + model.n_classes + 1);
    sizes_ = {map.n_features, model.n_classes, model.n_classes};
    for (const Index count :
         {model.n_classes, map.n_features, width_, n_terms_, n_components_, n_components_}) {
      sizes_.room += Scratch::room_for(count);
    }
    for (const LinearMap* stage : {random_features_.get(), terms_.get(), embedding_.get()}) {
      if (stage != nullptr) sizes_.room += stage->room();
    }
  }

  void score(Row row, Scratch scratch, double* scores) const override {
    const MatrixView query = dense_view(centred_query(row, scratch), 1, width_);
    if (embedding_) {
      score_by_local_prototypes({query}, scratch, scores);
    } else {
      terms_->apply({query}, scratch, scores);
    }
  }

  void predict(Row row, Scratch scratch, std::int32_t* label) const override {
    double* scores = scratch.take(sizes_.n_classes);
    score(row, scratch, scores);
    *label = first_largest(scores, sizes_.n_classes);
  }

  void predict_proba(Row row, Scratch scratch, double* probabilities) const override {
    score(row, scratch, probabilities);
    softmax(probabilities, sizes_.n_classes, temperature_);
  }

 private:
  const double* centred_query(Row row, Scratch& scratch) const {
    double* query = scratch.take(sizes_.n_features);
    frame_.read(row, query);
    if (unit_length_) to_unit_length(query, sizes_.n_features);
    if (random_features_) {
      const MatrixView given = dense_view(query, 1, sizes_.n_features);
      query = scratch.take(width_);
      random_features_->apply({given}, scratch, query);
      for (Index j = 0; j < width_; ++j) query[j] = std::max(query[j], 0.0);
    }
    for (Index j = 0; j < width_; ++j) query[j] -= mean_[j];
    return query;
  }

  // -|q - p|² + |q|², where q is the embedded query and p a class's prototype for it.
  void score_by_local_prototypes(Row query, Scratch scratch, double* scores) const {
    double* shares = scratch.take(n_terms_);
    double* q = scratch.take(n_components_);
    double* p = scratch.take(n_components_);
    terms_->apply(query, scratch, shares);
    embedding_->apply(query, scratch, q);
    for (Index label = 0; label < sizes_.n_classes; ++label) {
      const Index begin = offsets_[label], end = offsets_[label + 1];
      softmax(shares + begin, end - begin);
      std::fill_n(p, n_components_, 0.0);
      for (Index i = begin; i < end; ++i) {
        const double share = shares[i], *embedded = &support_[i * n_components_];
        for (Index k = 0; k < n_components_; ++k) p[k] += share * embedded[k];
      }
      double sum = 0;
      for (Index k = 0; k < n_components_; ++k) sum += p[k] * (2 * q[k] - p[k]);
      scores[label] = sum;
    }
    require_finite(scores, sizes_.n_classes);
  }

  Index width_, n_components_, n_terms_;
  Frame frame_;
  bool unit_length_;
  std::unique_ptr<const LinearMap> random_features_;
  std::vector<double> mean_;
  std::unique_ptr<const LinearMap> terms_, embedding_;
  std::vector<double> support_;
  std::vector<Index> offsets_;
  double temperature_;
};

}  // namespace

RowModelPointer prepare(const FeatureMapView& map, const LfdProtoView& prototypes) {
  // With no rows, this only checks the prototypes.
  prototype_probabilities(prototypes, dense_view<double>(nullptr, 0, prototypes.n_features));
  const bool maps = map.unit_length || map.n_random_features > 0;
  if (map.n_features < 1 || map.width() != prototypes.n_features ||
      (maps && prototypes.origin != nullptr)) {
    refuse("The model's map and prototypes disagree. Call solve_prototypes first.");
  }
  return std::make_unique<PrototypeRowModel>(map, prototypes);
}

}  // namespace centroda::detail
