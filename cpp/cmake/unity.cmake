# Unless CMAKE_UNITY_BUILD is off, src is compiled as a few units. Most of a file's time goes to
# Eigen and to the standard templates, which a unit compiles once. The files of src/simd have flags
# of their own, and stay apart.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(centroda PROPERTIES UNITY_BUILD ON)
endif()
get_target_property(sources centroda SOURCES)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  if(folder MATCHES "^(c_api|model_file|predictor)$")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP embedding)
  elseif(folder STREQUAL lfda)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP lfda)
  elseif(NOT folder STREQUAL simd)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP linear)
  endif()
endforeach()
set_target_properties(centroda PROPERTIES UNITY_BUILD_MODE GROUP)
