cmake_minimum_required(VERSION 3.21...4.0)

file(STRINGS python/centroda/__init__.py version_line REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(centroda VERSION ${version} LANGUAGES CXX)

if(MSVC AND NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "centroda's inner loops use GCC/Clang vector types. Configure with -T ClangCL.")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# A second OpenMP runtime beside PyTorch's crashes on macOS and Windows.
if(APPLE OR WIN32)
  set(openmp_default OFF)
else()
  set(openmp_default ON)
endif()
option(CENTRODA_OPENMP "Use OpenMP; otherwise std::thread" ${openmp_default})
option(CENTRODA_PYTHON "Build the Python extension instead of the library" ${SKBUILD})
option(CENTRODA_TESTS "Build the C++ tests (needs doctest)" OFF)
option(CENTRODA_WERROR "Treat warnings as errors" OFF)

add_subdirectory(cpp)
if(CENTRODA_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
