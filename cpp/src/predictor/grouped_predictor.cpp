// From the entries of a GroupedClassifier to a Predictor for each group.

#include <algorithm>
#include <numeric>

#include "model_file/section.hpp"
#include "predictor/row_model.hpp"

namespace centroda {

struct GroupedPredictor::State {
  std::vector<std::string> by;
  Predictor pooled;
  std::vector<std::vector<std::string>> keys = {};
  std::vector<Predictor> models = {};
};

namespace detail {
namespace {

// Each group's model, in the order of the file. They have the shape of the pooled one.
template <class View>
std::vector<RowModelPointer> read_groups(const Section& in, Index n_groups, View model) {
  const Index n_outputs = model.coef.n_rows, width = model.coef.n_features;
  const auto coef = in.reals("coef", {n_groups, n_outputs, width});
  const std::vector<double> intercept = in.numbers("intercept", {n_groups, n_outputs});
  std::vector<double> temperature, tail, priors, lean;
  if constexpr (std::is_same_v<View, CdaModelView>) {
    temperature = in.numbers("temperature", {n_groups});
    tail = in.numbers("tail", {n_groups});
    priors = in.numbers("priors", {n_groups, model.code->n_classes});
    lean = in.numbers("lean", {n_groups, model.code->n_classes});
  }
  std::vector<RowModelPointer> models;
  for (Index group = 0; group < n_groups; ++group) {
    model.coef = std::visit(
        [&](const auto& all) {
          return dense_view(&all[group * n_outputs * width], n_outputs, width);
        },
        coef);
    model.intercept = &intercept[group * n_outputs];
    if constexpr (std::is_same_v<View, CdaModelView>) {
      model.temperature = temperature[group], model.tail = tail[group];
      model.priors = &priors[group * model.code->n_classes];
      model.lean = &lean[group * model.code->n_classes];
    }
    models.push_back(prepare(model));
  }
  return models;
}

}  // namespace
}  // namespace detail

GroupedPredictor ModelFile::grouped_predictor(Index position) {
  using detail::kAny, detail::length;
  const detail::Section in = state_->section(position), pooled = in.inside("pooled/");
  in.expect("GroupedClassifier");
  const std::vector<std::string> by = in.texts("by_names", {kAny});
  in.require(!by.empty(), "Its groups have no key.");
  const std::vector<std::string> names = in.texts("key_names", {kAny, length(by)});
  std::vector<std::vector<std::string>> keys;
  for (auto first = names.begin(); first != names.end(); first += length(by))
    keys.emplace_back(first, first + length(by));

  const auto with_pooled = [&](const auto& view) {
    const auto state =
        std::make_shared<GroupedPredictor::State>(GroupedPredictor::State{by, Predictor(view)});
    std::vector<detail::RowModelPointer> models =
        detail::read_groups(in.inside("groups."), length(keys), view);
    std::vector<std::size_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](auto a, auto b) { return keys[a] < keys[b]; });
    for (const std::size_t group : order) {
      in.require(state->keys.empty() || state->keys.back() != keys[group], "It has a key twice.");
      state->keys.push_back(std::move(keys[group]));
      state->models.push_back(Predictor(std::move(models[group]), &state->pooled));
    }
    return GroupedPredictor(state);
  };
  try {
    if (pooled.estimator() == "CDAClassifier")
      return with_pooled(CdaModelView(read_cda(pooled, "coef", pooled.n_features())));
    pooled.expect("LogisticCDAClassifier");
    in.require(!pooled.has("multi_label"), "Its pooled model has several labels.");
    return with_pooled(LogisticModelView(read_logistic(pooled)));
  } catch (const std::invalid_argument& error) {
    in.refuse_file(error.what());
  }
}

const std::vector<std::string>& GroupedPredictor::by() const { return state_->by; }
const std::vector<std::vector<std::string>>& GroupedPredictor::keys() const { return state_->keys; }
const Predictor& GroupedPredictor::pooled() const { return state_->pooled; }

const Predictor* GroupedPredictor::find(const std::string_view* parts, std::size_t n_parts) const {
  if (n_parts != by().size())
    detail::refuse("The key has ", n_parts, " parts, but the groups' have ", by().size(), ".");
  const auto is_before = [&](const std::vector<std::string>& key) {
    return std::lexicographical_compare(key.begin(), key.end(), parts, parts + n_parts);
  };
  const auto at = std::partition_point(keys().begin(), keys().end(), is_before);
  if (at == keys().end() || !std::equal(at->begin(), at->end(), parts)) return nullptr;
  return &state_->models[at - keys().begin()];
}

}  // namespace centroda
