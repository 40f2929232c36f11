// From the entries of any classifier in a model file to a Predictor.

#include <algorithm>
#include <cmath>

#include "model_file/section.hpp"
#include "predictor/kernel_model.hpp"

namespace centroda {
namespace detail {
namespace {

RowModelPointer read_precomputed(const Section& in, RowModelPointer linear) {
  const Index n_features = in.n_features();
  std::vector<Index> columns = in.numbers<Index>("landmark_indices", {linear->sizes().n_features});
  const auto [least, most] = std::minmax_element(columns.begin(), columns.end());
  in.require(*least >= 0 && *most < n_features, "Its landmark_indices are out of range.");
  // No array in the file bounds this size. A kernel matrix of more rows would take terabytes.
  in.require(n_features <= 1 << 20, "Its precomputed kernel has too many training rows.");
  return prepare_precomputed(n_features, std::move(columns), std::move(linear));
}

RowModelPointer read_kernel_cda(const Section& in) {
  const Index n_landmarks = length(in.numbers<Index>("landmark_indices", {kAny}));
  RowModelPointer linear = prepare(read_cda(in, "dual_coef", n_landmarks));
  const std::string name = in.texts("parameters.kernel", {}).front();
  if (name == "precomputed") return read_precomputed(in, std::move(linear));
  const auto form = Kernel::form_called(name);
  if (!form) in.refuse_file("It has the kernel '" + name + "', which C++ does not know.");
  const Kernel kernel{*form, in.numbers("gamma", {}).front(),
                      in.converted<double>("parameters.degree", {}).front(),
                      in.converted<double>("parameters.coef0", {}).front()};
  const Index n_features = in.n_features();
  Frame frame{{}, in.numbers("scale", {n_features})};
  if (in.has("origin")) frame.origin = in.converted<double>("origin", {n_features});
  const auto with_landmarks = [&](const MatrixView& landmarks) {
    check(landmarks);
    return prepare_kernel(kernel, std::move(frame), landmarks, std::move(linear));
  };
  if (!in.has("landmarks.shape")) {
    return std::visit(
        [&](const auto& values) {
          return with_landmarks(dense_view(values.data(), n_landmarks, n_features));
        },
        in.reals("landmarks", {n_landmarks, n_features}));
  }
  const auto offsets = in.converted<Index>("landmarks.offsets", {n_landmarks + 1});
  const auto indices = in.converted<Index>("landmarks.indices", {kAny});
  const auto values = in.converted<double>("landmarks.values", {length(indices)});
  return with_landmarks(csr_view(values.data(), indices.data(), length(values), offsets.data(),
                                 n_landmarks, n_features));
}

RowModelPointer read_classifier(const Section& in) {
  const std::string estimator = in.estimator();
  if (estimator == "CDAClassifier") return prepare(read_cda(in, "coef", in.n_features()));
  if (estimator == "KernelCDAClassifier") return read_kernel_cda(in);
  if (estimator == "LogisticCDAClassifier") return prepare(read_logistic(in));
  if (estimator == "LFDProtoClassifier") {
    return prepare({in.n_features()}, read_lfd_proto(in).view());
  }
  if (estimator == "IncrementalProtoClassifier") {
    const IncrementalProtoModel model = read_mapped_prototypes(in);
    return prepare(model.map.view(), model.prototypes.view());
  }
  in.require(
      estimator != "GroupedClassifier",
      "It holds a GroupedClassifier, whose rows need a key. Use ModelFile::grouped_predictor.");
  in.refuse_file("It holds the estimator " + estimator +
                 (estimator == "LFDA" ? ", which is no classifier. Use lfda() and transform."
                                      : ", which this version cannot predict with."));
}

Novelty read_novelty(const Section& in) {
  if (!in.has("novelty.threshold")) return {in.numbers("threshold", {}).front()};
  const std::vector<double> weights = in.numbers("novelty.weights", {2});
  Novelty novelty{in.numbers("novelty.threshold", {}).front(), weights[0], weights[1]};
  if (in.has("novelty.empty_score")) {
    novelty.empty_score = in.numbers("novelty.empty_score", {}).front();
  }
  return novelty;
}

RowModelPointer read_open_set(const Section& in) {
  RowModelPointer classifier = read_classifier(in.inside("wrapped/"));
  const Index n_features = in.n_features(), n_classes = in.n_class_names();
  const RowModel::Sizes& sizes = classifier->sizes();
  in.require(sizes.n_features == n_features && sizes.n_classes == n_classes && sizes.n_labels == 1,
             "Its wrapped estimator does not fit the rest of the model.");
  Frame frame{in.numbers("centres.origin", {n_features}),
              in.numbers("centres.scales", {n_features})};
  const std::vector<double> centres = in.numbers("centres.points", {n_classes, n_features});
  const Novelty novelty = read_novelty(in);
  in.require(!std::isnan(novelty.threshold), "Its threshold is NaN.");
  return prepare_open_set(std::move(classifier), std::move(frame),
                          dense_view(centres.data(), n_classes, n_features), novelty);
}

}  // namespace
}  // namespace detail

Predictor ModelFile::predictor(Index position) {
  const detail::Section in = state_->section(position);
  in.expect_numbers_alone();
  try {
    return Predictor(in.estimator() == "OpenSetClassifier" ? detail::read_open_set(in)
                                                           : detail::read_classifier(in));
  } catch (const std::invalid_argument& error) {
    in.refuse_file(error.what());
  }
}

}  // namespace centroda
