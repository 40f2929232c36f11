// Trains multiclass CDA, saves it, and prints each row's prediction and probabilities.

#include <centroda/cda.hpp>
#include <centroda/model_file.hpp>

#include "table.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: train_cda TABLE MODEL");
  const Table table(argv[1]);

  centroda::Target target;
  target.labels = table.labels.data();
  target.n_classes = static_cast<int>(table.classes.size());
  centroda::CdaOptions options;
  options.weighting = centroda::Weighting::margin;
  const centroda::CdaModel model = centroda::fit_cda(table.view(), target, options).model;

  centroda::save(model, argv[2], {table.classes, {}});
  print_rows(table.classes, centroda::predict(model, table.view()),
             centroda::predict_proba(model, table.view()));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
