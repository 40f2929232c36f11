// The C API's options and fits.

#include "centroda/detail/fit.hpp"

#include <algorithm>
#include <sstream>

#include "c_api/boundary.hpp"
#include "fit/named_options.hpp"

struct centroda_options {  // NOLINT(readability-identifier-naming)
  centroda::detail::NamedOptions values;
  int (*progress)(double, void*) = nullptr;
  void* context = nullptr;
};

namespace centroda::detail {
namespace {

Execution take_execution(OptionReader& in, const centroda_options* options) {
  Execution execution;
  in.take_number("n_threads", execution.n_threads);
  in.take_number("memory_budget", execution.memory_budget);
  if (options != nullptr && options->progress != nullptr) {
    execution.progress = [options](double share) {
      return options->progress(share, options->context) != 0;
    };
  }
  return execution;
}

// A line for each thing that Python would warn of.
std::string warnings_of(const LinearFit& fit) {
  std::ostringstream text;
  if (const auto& found = fit.summary.wild_rows) {
    text << found->count << " rows are far from all the others, and were "
         << (found->left_out ? "left out" : "kept") << ". The farthest value is " << found->value
         << ", in row " << found->row << ", feature " << found->feature << ".\n";
  }
  if (fit.summary.penalty_swamps_weights)
    text << "The weights are so small that the penalty outweighs the rows. Scale them up.\n";
  if (fit.summary.class_costs_cancelled)
    text << "CDA balances the classes, which undid the weights' differences between them.\n";
  if ((fit.flags & kSameCentroid) != 0)
    text << "Some classes have the same centroid, so CDA cannot tell them apart.\n";
  if ((fit.flags & kUnfinished) != 0)
    text << "The fit stopped before it converged. Raise max_iter.\n";
  if ((fit.flags & kStalled) != 0)
    text << "Rounding stalled the fit before it converged. Strengthen the penalty.\n";
  return text.str();
}

centroda_model fit_with(const centroda_options* given, const MatrixView& x, Target target,
                        bool is_cda) {
  OptionReader in(given ? given->values : NamedOptions{});
  FitRequest request;
  if (is_cda) {
    request.options = in.take_cda();
    in.take_choice("coding", std::get<Coding>(target.coding),
                   {{"ovo", Coding::one_vs_one}, {"ovr", Coding::one_vs_rest}});
  } else {
    request.options = in.take_logistic();
  }
  request.tasks.push_back({std::move(target)});
  const Execution execution = take_execution(in, given);
  in.refuse_the_rest(is_cda ? "centroda_fit_cda" : "centroda_fit_logistic");

  LinearFit result = std::move(fit(x, request, execution).front());
  std::string warnings = warnings_of(result);
  const auto is_empty = [](const auto& coef) {
    return std::all_of(coef.begin(), coef.end(), [](auto value) { return value == 0; });
  };
  if (!is_cda && std::get<LogisticOptions>(request.options).l1_ratio > 0 &&
      std::visit(is_empty, result.model.coef)) {
    warnings += "The penalty has set every coefficient to zero. Lower alpha, or raise C.\n";
  }
  std::ostringstream stream;
  is_cda ? save(result.model, stream) : save(as_logistic(std::move(result)).model, stream);
  centroda_model model = centroda_model::from_bytes(stream.str());
  model.fit_warnings = std::move(warnings);
  return model;
}

}  // namespace
}  // namespace centroda::detail

using centroda::detail::create;
using centroda::detail::fit_with;
using centroda::detail::guarded;
using centroda::detail::not_null;
using centroda::detail::view_of;

centroda_status centroda_options_new(centroda_options** options) {
  return create(options, [] { return centroda_options(); });
}

void centroda_options_free(centroda_options* options) { delete options; }

centroda_status centroda_options_set_number(centroda_options* options, const char* name,
                                            double value) {
  return guarded([&] {
    not_null(options, "options")->values.insert_or_assign(not_null(name, "name"), value);
  });
}

centroda_status centroda_options_set_text(centroda_options* options, const char* name,
                                          const char* value) {
  return guarded([&] {
    const std::string text = not_null(value, "value");
    not_null(options, "options")->values.insert_or_assign(not_null(name, "name"), text);
  });
}

centroda_status centroda_options_set_progress(centroda_options* options,
                                              int (*callback)(double, void*), void* context) {
  return guarded([&] {
    not_null(options, "options")->progress = callback;
    options->context = context;
  });
}

centroda_status centroda_fit_cda(const centroda_matrix* x, const int32_t* labels, int32_t n_classes,
                                 const double* weights, const centroda_options* options,
                                 centroda_model** model) {
  return create(model,
                [&] { return fit_with(options, view_of(x), {labels, n_classes, weights}, true); });
}

centroda_status centroda_fit_logistic(const centroda_matrix* x, const int32_t* labels,
                                      int32_t n_classes, const double* weights,
                                      const centroda_options* options, centroda_model** model) {
  return create(model,
                [&] { return fit_with(options, view_of(x), {labels, n_classes, weights}, false); });
}
