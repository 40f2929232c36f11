// Applies a model that Python or C++ saved. It prints each row's prediction and its probabilities
// (CDA) or scores (LFD-ProtoNet), or each row's label and its embedding (LFDA).

#include <algorithm>
#include <centroda/model_file.hpp>

#include "table.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: predict TABLE MODEL");
  const Table table(argv[1]);
  centroda::ModelFile file(argv[2]);
  const std::vector<std::string> classes = file.names().classes;

  if (file.estimator() == "LFDA") {
    print_rows(table.classes, table.labels, centroda::transform(file.lfda(), table.view()));
  } else if (file.estimator() == "LFDProtoClassifier") {
    const centroda::LfdProtoModel model = file.lfd_proto();
    const std::vector<double> scores = centroda::prototype_scores(model.view(), table.view());
    std::vector<std::int32_t> nearest;
    for (const double* row = scores.data(); row != scores.data() + scores.size();
         row += classes.size()) {
      nearest.push_back(static_cast<int>(std::max_element(row, row + classes.size()) - row));
    }
    print_rows(classes, nearest, scores);
  } else {
    const centroda::CdaModel model = file.cda();
    print_rows(classes, centroda::predict(model, table.view()),
               centroda::predict_proba(model, table.view()));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
