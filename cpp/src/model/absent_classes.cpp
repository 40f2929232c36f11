#include "model/absent_classes.hpp"

#include <algorithm>
#include <utility>

#include "matrix/arrays.hpp"
#include "thresholds.hpp"

namespace centroda::detail {
namespace {

using Sides = std::vector<std::pair<int, int>>;  // classes and their signs

Sides sides_of(const Code& code, Index problem) {
  Sides sides;
  for (Index entry = code.offsets[problem]; entry < code.offsets[problem + 1]; ++entry)
    sides.emplace_back(code.classes[entry], code.signs[entry]);
  return sides;
}

// The same for only these classes, by their places among them.
Sides among(const std::vector<int>& classes, const Sides& all) {
  Sides sides;
  for (const auto& [label, sign] : all) {
    const auto at = std::lower_bound(classes.begin(), classes.end(), label);
    if (at != classes.end() && *at == label) sides.emplace_back(at - classes.begin(), sign);
  }
  return sides;
}

}  // namespace

// Some class always scores at least the mean of all, so a class is ruled out by a score far below
// that mean. Under L1 the mean is not 0, and may be any number.
void add_absent_outputs(CdaModel& model, const std::vector<int>& classes, int n_classes) {
  const std::size_t n_outputs = model.intercept.size();
  const auto spread = [&](auto& values, Index width, double below_mean) {
    using Real = typename std::decay_t<decltype(values)>::value_type;
    std::vector<Real> own = std::exchange(values, std::vector<Real>(n_classes * width));
    // A first class without an output scores 0.
    own.insert(own.begin(), (classes.size() - n_outputs) * width, Real{0});
    Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(width);
    for (std::size_t k = 0; k < classes.size(); ++k)
      sum += as_array(&own[k * width], width).template cast<double>();
    for (Index label = 0; label < n_classes; ++label) {
      as_array(&values[label * width], width) =
          (sum / static_cast<double>(classes.size()) - below_mean).cast<Real>();
    }
    for (std::size_t k = 0; k < classes.size(); ++k)
      std::copy_n(&own[k * width], width, &values[classes[k] * width]);
    if (n_classes > 2) return;
    as_array(&values[0], width) = as_array(&values[width], width) - as_array(&values[0], width);
    values.resize(width);
  };
  std::visit([&](auto& coef) { spread(coef, model.n_features, 0); }, model.coef);
  spread(model.intercept, 1, threshold::kCertainLogOdds);
}

// An absent class must not have a row's least loss, from which the others' are measured. So it
// loses every problem that has its own classes on one side only. A heavy tail forgives even that,
// so its prior rules it out. The lean goes into the priors, since it is not theirs to share.
void add_absent_problems(CdaModel& model, const std::vector<int>& classes, const Code& whole) {
  constexpr double kCertainLoss = 1e30;
  const Index width = model.n_features, n_own = static_cast<Index>(model.intercept.size());
  const std::vector<double> offsets = n_own > 0 ? class_offsets(model) : std::vector{0.0};
  model.lean.clear();
  model.priors.assign(whole.n_classes,
                      std::exp(as_array(offsets).minCoeff() - threshold::kCertainLogOdds));
  for (std::size_t k = 0; k < classes.size(); ++k) model.priors[classes[k]] = std::exp(offsets[k]);
  as_array(model.priors.data(), whole.n_classes) /= as_array(model.priors).sum();

  const std::vector<double> intercept =
      std::exchange(model.intercept, std::vector<double>(whole.n_problems()));
  const auto spread = [&](auto& coef) {
    const auto own = std::exchange(coef, std::decay_t<decltype(coef)>(whole.n_problems() * width));
    for (Index problem = 0, next = 0; n_own > 0 && problem < whole.n_problems(); ++problem) {
      const Sides sides = among(classes, sides_of(whole, problem));
      const auto on_first_side = [&](const auto& side) { return side.second == sides[0].second; };
      if (next < n_own && sides == sides_of(model.code, next)) {
        std::copy_n(&own[next * width], width, &coef[problem * width]);
        model.intercept[problem] = intercept[next++];
      } else if (!sides.empty() && std::all_of(sides.begin(), sides.end(), on_first_side)) {
        model.intercept[problem] = sides[0].second * kCertainLoss;
      }
    }
  };
  std::visit(spread, model.coef);
  model.code = whole;
}

}  // namespace centroda::detail
