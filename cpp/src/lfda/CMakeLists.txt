target_sources(centroda PRIVATE
  affinity.cpp
  analysis.cpp
  class_statistics.cpp
  classes.cpp
  feature_map.cpp
  incremental_solve.cpp
  leave_one_out.cpp
  lfda.cpp
  proto_fit.cpp
  proto_scores.cpp
  proto_temperature.cpp
  rows.cpp
  scatter.cpp
  solvers.cpp
  span.cpp
  training_rows.cpp
  transform.cpp
  unit_rows.cpp
)

# Gives `target` system_lapack(), if there is a LAPACK. The wheel takes SciPy's instead.
function(centroda_link_lapack target)
  set(BLA_SIZEOF_INTEGER 4)
  find_package(LAPACK)
  if(LAPACK_FOUND)
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/system_lapack.cpp)
    target_compile_definitions(${target} PUBLIC CENTRODA_HAS_LAPACK)
    target_link_libraries(${target} PRIVATE LAPACK::LAPACK)
  endif()
endfunction()

if(NOT CENTRODA_PYTHON)
  centroda_link_lapack(centroda)
endif()
