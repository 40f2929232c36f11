target_sources(centroda PRIVATE
  cross_validation.cpp
  learner.cpp
  metrics.cpp
  selection.cpp
)
