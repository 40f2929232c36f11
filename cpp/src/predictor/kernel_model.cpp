#include "predictor/kernel_model.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "predictor/linear_map.hpp"
#include "runtime/errors.hpp"

namespace centroda::detail {
namespace {

using Form = Kernel::Form;

// A classifier of some values that are computed from the row.
class TwoStageModel : public RowModel {
 public:
  void score(Row row, Scratch scratch, double* scores) const final {
    apply(&RowModel::score, row, scratch, scores);
  }
  void predict(Row row, Scratch scratch, std::int32_t* label) const final {
    apply(&RowModel::predict, row, scratch, label);
  }
  void predict_proba(Row row, Scratch scratch, double* probabilities) const final {
    apply(&RowModel::predict_proba, row, scratch, probabilities);
  }

 protected:
  TwoStageModel(Frame frame, Index n_features, RowModelPointer linear)
      : frame_(std::move(frame)), linear_(std::move(linear)) {
    check_model_values(frame_.origin);
    check_model_values(frame_.scales);
    sizes_ = linear_->sizes();
    sizes_.room += Scratch::room_for(n_features) + Scratch::room_for(n_values());
    sizes_.n_features = n_features;
  }

  Index n_values() const { return linear_->sizes().n_features; }

 private:
  // `x` is the row in the frame.
  virtual void find_values(const double* x, Scratch scratch, double* values) const = 0;

  template <class Call, class Result>
  void apply(Call call, Row row, Scratch scratch, Result* out) const {
    double* x = scratch.take(sizes_.n_features);
    double* values = scratch.take(n_values());
    frame_.read(row, x);
    find_values(x, scratch, values);
    const MatrixView features = dense_view(values, 1, n_values());
    (*linear_.*call)({features}, scratch, out);
  }

  Frame frame_;
  RowModelPointer linear_;
};

class PrecomputedModel final : public TwoStageModel {
 public:
  PrecomputedModel(Index n_features, std::vector<Index> columns, RowModelPointer linear)
      : TwoStageModel({}, n_features, std::move(linear)), columns_(std::move(columns)) {}

 private:
  void find_values(const double* x, Scratch /*scratch*/, double* values) const override {
    for (const Index column : columns_) *values++ = x[column];
  }

  std::vector<Index> columns_;
};

// Every kernel is a function of a sum over the features, Σ_j term(x_j, y_j), and of |x| and |y|.
class KernelModel final : public TwoStageModel {
 public:
  KernelModel(const Kernel& kernel, Frame frame, const MatrixView& landmarks,
              RowModelPointer linear)
      : TwoStageModel(std::move(frame), landmarks.n_features, std::move(linear)), kernel_(kernel) {
    check_model_values({kernel.gamma, kernel.degree, kernel.coef0});
    if (landmarks.layout != Layout::csr && kernel.form != Form::laplacian && !is_chi2()) {
      products_ = LinearMap::make(landmarks, nullptr);
      sizes_.room += products_->room();
    }
    for (Index i = 0; i < landmarks.n_rows; ++i) {
      double square = 0;
      Row{landmarks, i}.for_each_value([&](Index feature, double value) {
        square += value * value;
        if (!products_ && value != 0) entries_.push_back({feature, value});
      });
      squares_.push_back(square);
      ends_.push_back(entries_.size());
    }
    check_model_values(squares_);
  }

 private:
  struct Entry {
    Index feature;
    double value;
  };

  bool is_chi2() const { return kernel_.form == Form::chi2 || kernel_.form == Form::additive_chi2; }

  void find_values(const double* x, Scratch scratch, double* values) const override {
    const Index n_features = sizes_.n_features;
    if (products_) {
      const MatrixView row = dense_view(x, 1, n_features);
      products_->apply({row}, scratch, values);
    } else if (kernel_.form == Form::laplacian) {
      sum_terms(x, values, [](double a, double b) { return std::abs(a - b); });
    } else if (is_chi2()) {
      if (const double* least = std::min_element(x, x + n_features); *least < 0) {
        refuse("X has a negative value in feature ", least - x,
               ", which a chi2 kernel cannot take.");
      }
      sum_terms(x, values,
                [](double a, double b) { return a + b != 0 ? (a - b) * (a - b) / (a + b) : 0; });
    } else {
      sum_terms(x, values, [](double a, double b) { return a * b; });
    }
    const double square = squared_length(x, n_features);
    require_finite(&square, 1);
    for (Index i = 0; i < n_values(); ++i) values[i] = from_sum(values[i], square, squares_[i]);
  }

  // Takes the sum against a landmark of zeros, and corrects it at each landmark's other values.
  template <class Term>
  void sum_terms(const double* x, double* sums, Term term) const {
    double against_zeros = 0;
    for (Index j = 0; j < sizes_.n_features; ++j) against_zeros += term(x[j], 0);
    std::size_t at = 0;
    for (const std::size_t end : ends_) {
      double sum = against_zeros;
      for (; at < end; ++at) {
        const double own = x[entries_[at].feature];
        sum += term(own, entries_[at].value) - term(own, 0);
      }
      *sums++ = sum;
    }
  }

  double from_sum(double sum, double x_squared, double y_squared) const {
    // As in Python, a floor on the exponent keeps out subnormal numbers, which are slow.
    const auto decay = [&](double distance) {
      return std::exp(-std::clamp(kernel_.gamma * distance, 0.0, 40.0));
    };
    switch (kernel_.form) {
      case Form::polynomial:
        return std::pow(kernel_.gamma * sum + kernel_.coef0, kernel_.degree);
      case Form::sigmoid:
        return std::tanh(kernel_.gamma * sum + kernel_.coef0);
      case Form::cosine:
        return x_squared > 0 && y_squared > 0 ? sum / std::sqrt(x_squared) / std::sqrt(y_squared)
                                              : 0;
      case Form::rbf:
        return decay(x_squared - 2 * sum + y_squared);
      case Form::laplacian:
      case Form::chi2:
        return decay(sum);
      case Form::additive_chi2:
        return -sum;
      case Form::linear:
        break;
    }
    return sum;
  }

  Kernel kernel_;
  std::vector<double> squares_;                // |y|² of each landmark
  std::unique_ptr<const LinearMap> products_;  // for dense landmarks, if the term is x_j y_j
  std::vector<Entry> entries_;                 // otherwise their values that are not zero
  std::vector<std::size_t> ends_;              // of each landmark's entries
};

}  // namespace

std::optional<Form> Kernel::form_called(const std::string& name) {
  const std::map<std::string, Form> forms{{"linear", Form::linear},
                                          {"poly", Form::polynomial},
                                          {"polynomial", Form::polynomial},
                                          {"sigmoid", Form::sigmoid},
                                          {"cosine", Form::cosine},
                                          {"rbf", Form::rbf},
                                          {"laplacian", Form::laplacian},
                                          {"chi2", Form::chi2},
                                          {"additive_chi2", Form::additive_chi2}};
  const auto found = forms.find(name);
  return found == forms.end() ? std::nullopt : std::optional(found->second);
}

RowModelPointer prepare_kernel(const Kernel& kernel, Frame frame, const MatrixView& landmarks,
                               RowModelPointer linear) {
  return std::make_unique<KernelModel>(kernel, std::move(frame), landmarks, std::move(linear));
}

RowModelPointer prepare_precomputed(Index n_features, std::vector<Index> columns,
                                    RowModelPointer linear) {
  return std::make_unique<PrecomputedModel>(n_features, std::move(columns), std::move(linear));
}

}  // namespace centroda::detail
