find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS
  arrays.cpp
  cda.cpp
  cross_validation.cpp
  distributed.cpp
  execution.cpp
  incremental.cpp
  lapack.cpp
  lfda.cpp
  logistic.cpp
  module.cpp
)
target_link_libraries(_core PRIVATE centroda::centroda)
centroda_warnings(_core)
install(TARGETS _core LIBRARY DESTINATION centroda)
