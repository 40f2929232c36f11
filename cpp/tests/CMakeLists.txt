find_path(DOCTEST_INCLUDE_DIR doctest/doctest.h REQUIRED NO_CMAKE_FIND_ROOT_PATH)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(centroda_tests main.cpp ${sources})
target_include_directories(centroda_tests PRIVATE ../src)
target_include_directories(centroda_tests SYSTEM PRIVATE ${DOCTEST_INCLUDE_DIR})
target_link_libraries(centroda_tests PRIVATE centroda::centroda)
if(CENTRODA_PYTHON)
  centroda_link_lapack(centroda_tests)
endif()
centroda_warnings(centroda_tests)
add_test(NAME centroda_tests COMMAND centroda_tests)
set_source_files_properties(model_file_test.cpp PROPERTIES
  COMPILE_DEFINITIONS CENTRODA_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
