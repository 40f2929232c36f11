cmake_minimum_required(VERSION 3.21...4.0)
project(centroda_latency LANGUAGES CXX)

add_subdirectory(../.. centroda)
find_package(Eigen3 REQUIRED NO_MODULE)
find_library(LIBLINEAR linear REQUIRED)

# Only the peers get this machine's flags. The library is built as it is shipped.
add_executable(latency latency.cpp)
target_compile_options(latency PRIVATE -march=native)
target_link_libraries(latency PRIVATE centroda::centroda Eigen3::Eigen ${LIBLINEAR})
