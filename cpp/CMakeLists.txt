find_package(Eigen3 3.4 REQUIRED NO_MODULE PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)

function(centroda_warnings target)
  if(MSVC)
    target_compile_options(${target} PRIVATE /W4)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow)
  endif()
  if(CENTRODA_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

if(CENTRODA_PYTHON)
  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
endif()
if(MSVC)
  # Visual Studio 17.10 made std::mutex's constructor constexpr, and such a mutex crashes where the
  # program has already loaded an older msvcp140.dll.
  add_compile_definitions(_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
endif()

add_library(centroda)
add_library(centroda::centroda ALIAS centroda)

# Adds the sources of these folders of src, but for those that only some builds get.
function(centroda_add_folders)
  list(TRANSFORM ARGN REPLACE ".+" "src/\\0/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/(team_|system_lapack)[^/]*$")
  target_sources(centroda PRIVATE ${sources})
endfunction()

centroda_add_folders(backend cda distributed fit groups lfda matrix model passes prepare proximal
  runtime simd solver validation)
# Older versions of CMake refuse a feature of C++ in a project that enables only C.
target_compile_features(centroda PUBLIC $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>)
target_include_directories(centroda
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>
  PRIVATE src)
target_compile_definitions(centroda PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)
target_link_libraries(centroda PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> Threads::Threads)
set_target_properties(centroda PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
centroda_warnings(centroda)

if(CENTRODA_OPENMP)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(centroda PRIVATE $<BUILD_INTERFACE:OpenMP::OpenMP_CXX>)
  target_sources(centroda PRIVATE src/runtime/team_openmp.cpp)
else()
  target_sources(centroda PRIVATE src/runtime/team_threads.cpp)
endif()

# The wheel takes SciPy's LAPACK instead.
set(has_lapack 0)
if(NOT CENTRODA_PYTHON)
  set(BLA_SIZEOF_INTEGER 4)
  find_package(LAPACK)
  if(LAPACK_FOUND)
    set(has_lapack 1)
    target_sources(centroda PRIVATE src/lfda/system_lapack.cpp)
    target_compile_definitions(centroda PUBLIC CENTRODA_HAS_LAPACK)
    target_link_libraries(centroda PRIVATE LAPACK::LAPACK)
  endif()
endif()

include(cmake/instruction_sets.cmake)

configure_file(cmake/version.h.in include/centroda/version.h @ONLY)

if(CENTRODA_PYTHON)
  add_subdirectory(bindings)
else()
  # Python reads and writes model files itself, so its extension needs none of these.
  centroda_add_folders(c_api model_file predictor)
  include(cmake/isolation.cmake)

  # A project that enables only C does not link the runtime of C++ by itself.
  set(cxx_runtimes ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER cxx_runtimes INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
  list(TRANSFORM cxx_runtimes PREPEND -l)
  foreach(runtime IN LISTS cxx_runtimes)
    target_link_libraries(centroda PRIVATE $<BUILD_INTERFACE:$<$<LINK_LANGUAGE:C>:${runtime}>>)
  endforeach()
  if(CENTRODA_INSTALL)
    include(cmake/install.cmake)
  endif()
endif()

include(cmake/unity.cmake)

# The same objects as a static library, for the tests and fuzzers that reach hidden functions.
if(CENTRODA_TESTS OR CENTRODA_FUZZ)
  add_library(centroda_internals STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:centroda>)
  set_target_properties(centroda_internals PROPERTIES LINKER_LANGUAGE CXX)
  target_compile_features(centroda_internals PUBLIC cxx_std_17)
  target_include_directories(centroda_internals PUBLIC include src)
  # Eigen has another name inside the library.
  target_compile_definitions(centroda_internals PUBLIC $<TARGET_PROPERTY:centroda,COMPILE_DEFINITIONS>)
  target_link_libraries(centroda_internals PUBLIC
    $<TARGET_GENEX_EVAL:centroda,$<TARGET_PROPERTY:centroda,LINK_LIBRARIES>>)
endif()
