# A project that enables only C.
cmake_minimum_required(VERSION 3.21...4.0)
project(c_project LANGUAGES C)

if(CENTRODA_SOURCE_DIR)
  add_subdirectory(${CENTRODA_SOURCE_DIR} centroda)
else()
  find_package(centroda REQUIRED)
endif()
add_executable(c_host ../c_host.c)
target_compile_definitions(c_host PRIVATE
  CENTRODA_FIXTURES="${PROJECT_SOURCE_DIR}/../../../../tests/fixtures")
target_link_libraries(c_host PRIVATE centroda::centroda)
