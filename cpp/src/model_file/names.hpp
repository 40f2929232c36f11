#pragma once

// The entries that name a model, its features and its classes.

#include "centroda/model_file.hpp"
#include "model_file/entry_writer.hpp"

namespace centroda::detail {

void add_identity(EntryWriter& out, const char* estimator, Index n_features,
                  const ModelNames& names);

// Adds the classes, and writes the file.
void write_classifier(EntryWriter& out, Index n_classes, const ModelNames& names,
                      Destination destination);

}  // namespace centroda::detail
