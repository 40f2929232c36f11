# With CMAKE_UNITY_BUILD, each folder of src is compiled as one unit. That is much faster, since
# the files share their headers and templates, so pip and the checks in .ci use it. The units of
# src/simd have flags of their own, and stay apart.
get_target_property(sources centroda SOURCES)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  if(NOT folder STREQUAL simd)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endif()
endforeach()
set_target_properties(centroda PROPERTIES UNITY_BUILD_MODE GROUP)
