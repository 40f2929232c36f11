enable_language(C)
find_path(DOCTEST_INCLUDE_DIR doctest/doctest.h REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_package(Eigen3 REQUIRED NO_MODULE)

function(centroda_test name library)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${library})
  target_compile_definitions(${name} PRIVATE CENTRODA_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
  centroda_warnings(${name})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_library(centroda_doctest STATIC main.cpp)
target_compile_features(centroda_doctest PUBLIC cxx_std_17)
target_include_directories(centroda_doctest SYSTEM PUBLIC ${DOCTEST_INCLUDE_DIR})
find_package(Threads REQUIRED)
target_link_libraries(centroda_doctest PUBLIC Threads::Threads)

set(CMAKE_UNITY_BUILD OFF)

# These use only what a shared library exports.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
centroda_test(centroda_tests "centroda::centroda;centroda_doctest" ${sources})

file(GLOB sources CONFIGURE_DEPENDS internal/*_test.cpp)
centroda_test(internal_tests "centroda_internals;centroda_doctest" ${sources})

# Programs of the kinds that embed the library.
centroda_test(allocation_host centroda::centroda hosts/allocation_host.cpp)
centroda_test(c_host centroda::centroda hosts/c_host.c)
set_target_properties(c_host PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
centroda_test(eigen_host "centroda::centroda;Eigen3::Eigen" hosts/eigen_host.cpp)
target_compile_definitions(eigen_host PRIVATE EIGEN_MAX_ALIGN_BYTES=32) # as -mavx2 sets it
