// The C API's options and fits.

#include <algorithm>
#include <sstream>

#include "c_api/boundary.hpp"
#include "c_api/model.hpp"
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
template <class Summary>
std::string shared_warnings(const Summary& summary) {
  std::ostringstream text;
  if (const auto& wild = summary.wild_rows) {
    text << wild->count << " rows are far from all the others, and were "
         << (wild->left_out ? "left out" : "kept") << ". The wildest value is " << wild->value
         << ", in row " << wild->row << ", feature " << wild->feature << ".\n";
  }
  if (summary.penalty_swamps_weights) {
    text << "The weights are so small that the penalty outweighs the rows. Scale them up.\n";
  }
  return text.str();
}

std::string warnings_of(const CdaSummary& summary) {
  std::string text = shared_warnings(summary);
  if (summary.class_costs_cancelled) {
    text += "CDA balances the classes, which undid the weights' differences between them.\n";
  }
  if (std::any_of(summary.problems.begin(), summary.problems.end(), [](const auto& problem) {
        return problem.stop_reason == StopReason::same_centroid;
      })) {
    text += "Some classes have the same centroid, so CDA cannot tell them apart.\n";
  }
  return text;
}

std::string warnings_of(const LogisticSummary& summary) {
  return shared_warnings(summary) +
         (summary.converged ? "" : "The fit stopped before it converged. Raise max_iter.\n");
}

template <class Fit>
centroda_model handle_of(const Fit& fit) {
  std::ostringstream stream;
  save(fit.model, stream);
  centroda_model model = centroda_model::from_bytes(stream.str());
  model.fit_warnings = warnings_of(fit.summary);
  return model;
}

CdaFit fit_with(const centroda_options* given, const MatrixView& x, Target target) {
  OptionReader in(given ? given->values : NamedOptions{});
  const CdaOptions options = in.take_cda();
  in.take_choice("coding", std::get<Coding>(target.coding),
                 {{"ovo", Coding::one_vs_one}, {"ovr", Coding::one_vs_rest}});
  bool empirical_priors = false;
  in.take_choice("priors", empirical_priors, {{"equal", false}, {"empirical", true}});
  const Execution execution = take_execution(in, given);
  in.refuse_the_rest("centroda_fit_cda");
  CdaFit fit = fit_cda(x, target, options, execution);
  if (empirical_priors) fit.model.priors = fit.summary.class_shares;
  return fit;
}

LogisticFit fit_with(const centroda_options* given, const MatrixView& x,
                     const LogisticTarget& target) {
  OptionReader in(given ? given->values : NamedOptions{});
  const LogisticOptions options = in.take_logistic();
  const Execution execution = take_execution(in, given);
  in.refuse_the_rest("centroda_fit_logistic");
  return fit_logistic(x, target, options, execution);
}

}  // namespace
}  // namespace centroda::detail

using centroda::detail::create;
using centroda::detail::fit_with;
using centroda::detail::guarded;
using centroda::detail::handle_of;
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
  return create(model, [&] {
    return handle_of(fit_with(options, view_of(x), centroda::Target{labels, n_classes, weights}));
  });
}

centroda_status centroda_fit_logistic(const centroda_matrix* x, const int32_t* labels,
                                      int32_t n_classes, const double* weights,
                                      const centroda_options* options, centroda_model** model) {
  return create(model, [&] {
    const centroda::LogisticTarget target{labels, n_classes, weights};
    return handle_of(fit_with(options, view_of(x), target));
  });
}
