# A project of its own, as a program that embeds centroda would be.
cmake_minimum_required(VERSION 3.21...4.0)
project(centroda_examples LANGUAGES CXX)

set(CENTRODA_SOURCE_DIR "" CACHE PATH "A checkout to build in place of the installed library")
if(CENTRODA_SOURCE_DIR)
  add_subdirectory(${CENTRODA_SOURCE_DIR} centroda)
else()
  find_package(centroda 0.3 REQUIRED)
endif()

foreach(example train_cda embed_lfda predict)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE centroda::centroda)
endforeach()
