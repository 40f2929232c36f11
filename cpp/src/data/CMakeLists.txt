target_sources(centroda PRIVATE
  bundles.cpp
  csr_passes.cpp
  dense_passes.cpp
  distances.cpp
  folds.cpp
  labels.cpp
  local_batch.cpp
  local_rows.cpp
  matrix_view.cpp
  moments.cpp
  roster.cpp
  row_sample.cpp
  scaling.cpp
  span_batch.cpp
  survey.cpp
  wild_rows.cpp
)
