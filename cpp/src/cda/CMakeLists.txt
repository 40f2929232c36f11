target_sources(centroda PRIVATE
  alpha_search.cpp
  bayesian_search.cpp
  cda.cpp
  cut_finder.cpp
  distance_rule.cpp
  fit_targets.cpp
  golden_section.cpp
  line_search.cpp
  link.cpp
  lockstep.cpp
  margin_rule.cpp
  operating_point.cpp
  plane.cpp
  trainer.cpp
)
