target_sources(centroda PRIVATE
  boundary.cpp
  fit.cpp
  model.cpp
)
