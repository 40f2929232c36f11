find_path(DOCTEST_INCLUDE_DIR doctest/doctest.h REQUIRED NO_CMAKE_FIND_ROOT_PATH)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(centroda_tests main.cpp ${sources})
target_include_directories(centroda_tests PRIVATE ../src)
target_include_directories(centroda_tests SYSTEM PRIVATE ${DOCTEST_INCLUDE_DIR})
target_link_libraries(centroda_tests PRIVATE centroda::centroda)
centroda_warnings(centroda_tests)
add_test(NAME centroda_tests COMMAND centroda_tests)
