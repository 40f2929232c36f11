// Linear CDA and logistic regression, a row at a time.

#include <algorithm>

#include "predictor/linear_map.hpp"
#include "predictor/row_model.hpp"

namespace centroda::detail {
namespace {

// The loss of each class, Σ_k max(0, -code_ck f_k), as lists of its terms.
//
// A problem that leaves no class out charges every class max(0, f), and a positive one f less. So
// one-vs-rest costs a term for each class, and not one for each entry of the code.
class Losses {
 public:
  explicit Losses(const Code& code) : n_classes_(code.n_classes) {
    for (Index problem = 0; problem < code.n_problems(); ++problem) {
      const Index begin = code.offsets[problem], end = code.offsets[problem + 1];
      const bool whole = end - begin == code.n_classes && code.n_classes > 2;
      if (whole) whole_problems_.push_back(problem);
      for (Index entry = begin; entry < end; ++entry) {
        const Term term{problem, code.classes[entry], static_cast<float>(code.signs[entry])};
        if (!whole) {
          hinges_.push_back(term);
        } else if (term.sign > 0) {
          rebates_.push_back(term);
        }
      }
    }
  }

  // Less the part that all classes share.
  void own_parts(const double* f, double* losses) const {
    std::fill_n(losses, n_classes_, 0.0);
    for (const Term& term : rebates_) losses[term.label] -= f[term.problem];
    for (const Term& term : hinges_) losses[term.label] += hinge(-term.sign * f[term.problem]);
  }

  double shared_part(const double* f) const {
    double sum = 0;
    for (const Index problem : whole_problems_) sum += hinge(f[problem]);
    return sum;
  }

 private:
  struct Term {
    Index problem;
    std::int32_t label;
    float sign;
  };

  Index n_classes_;
  std::vector<Term> hinges_, rebates_;
  std::vector<Index> whole_problems_;
};

class CdaRowModel final : public RowModel {
 public:
  explicit CdaRowModel(const CdaModelView& model)
      : lines_(LinearMap::make(model.coef, model.intercept)),
        n_problems_(model.coef.n_rows),
        losses_(*model.code),
        offsets_(class_offsets(model)),
        level_(std::equal(offsets_.begin() + 1, offsets_.end(), offsets_.begin())),
        temperature_(model.temperature),
        tail_(model.tail) {
    const Index n_classes = model.code->n_classes;
    sizes_ = {model.coef.n_features, n_classes, n_classes, 1,
              Scratch::room_for(n_classes) + Scratch::room_for(n_problems_) + lines_->room()};
  }

  void score(Row row, Scratch scratch, double* scores) const override {
    const Index n_classes = sizes_.n_classes;
    const double* f = find_losses(row, scratch, scores);
    const double floor =
        tail_ > 0 ? *std::min_element(scores, scores + n_classes) : -losses_.shared_part(f);
    for (Index label = 0; label < n_classes; ++label) {
      scores[label] = offsets_[label] - bent((scores[label] - floor) / temperature_, tail_);
    }
    require_finite(scores, n_classes);
  }

  void predict(Row row, Scratch scratch, std::int32_t* label) const override {
    double* values = scratch.take(sizes_.n_classes);
    if (level_) {
      find_losses(row, scratch, values);
      *label =
          static_cast<std::int32_t>(std::min_element(values, values + sizes_.n_classes) - values);
    } else {
      score(row, scratch, values);
      *label = first_largest(values, sizes_.n_classes);
    }
  }

  void predict_proba(Row row, Scratch scratch, double* probabilities) const override {
    score(row, scratch, probabilities);
    softmax(probabilities, sizes_.n_classes);
  }

 private:
  // Writes the classes' own parts, and returns the problems' scores.
  const double* find_losses(Row row, Scratch scratch, double* losses) const {
    double* f = scratch.take(n_problems_);
    lines_->apply(row, scratch, f);
    losses_.own_parts(f, losses);
    return f;
  }

  std::unique_ptr<const LinearMap> lines_;
  Index n_problems_;
  Losses losses_;
  std::vector<double> offsets_;
  bool level_;  // the offsets are equal, so the least loss wins
  double temperature_, tail_;
};

class LogisticRowModel final : public RowModel {
 public:
  explicit LogisticRowModel(const LogisticModelView& model)
      : lines_(LinearMap::make(model.coef, model.intercept)), multi_label_(model.multi_label) {
    const Index n_outputs = model.coef.n_rows;
    sizes_ = {model.coef.n_features, model.n_classes(), n_outputs, multi_label_ ? n_outputs : 1,
              Scratch::room_for(n_outputs) + lines_->room()};
  }

  void score(Row row, Scratch scratch, double* scores) const override {
    lines_->apply(row, scratch, scores);
  }

  void predict(Row row, Scratch scratch, std::int32_t* labels) const override {
    double* scores = scratch.take(sizes_.n_scores);
    score(row, scratch, scores);
    logistic_labels(scores, sizes_.n_scores, multi_label_, labels);
  }

  void predict_proba(Row row, Scratch scratch, double* out) const override {
    score(row, scratch, out);
    logistic_probabilities(out, sizes_.n_scores, multi_label_, false);
  }

 private:
  std::unique_ptr<const LinearMap> lines_;
  bool multi_label_;
};

// A model's own predict checks it, and with no rows does nothing else.
template <class View>
void check_model(const View& model) {
  centroda::predict(model, dense_view<double>(nullptr, 0, model.coef.n_features));
}

}  // namespace

RowModelPointer prepare(const CdaModelView& model) {
  check_model(model);
  return std::make_unique<CdaRowModel>(model);
}

RowModelPointer prepare(const LogisticModelView& model) {
  check_model(model);
  return std::make_unique<LogisticRowModel>(model);
}

}  // namespace centroda::detail
