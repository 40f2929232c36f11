target_sources(centroda PRIVATE
  kernel_model.cpp
  linear_map.cpp
  linear_models.cpp
  load_predictor.cpp
  open_set_model.cpp
  predictor.cpp
  prototype_model.cpp
  row.cpp
  row_model.cpp
)
