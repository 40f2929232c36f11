find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
set_target_properties(_core PROPERTIES UNITY_BUILD_BATCH_SIZE 0)  # pybind11 is compiled once
target_include_directories(_core PRIVATE ../src)
target_link_libraries(_core PRIVATE centroda::centroda pybind11::opt_size)  # no loop is here
centroda_warnings(_core)
install(TARGETS _core LIBRARY DESTINATION centroda)
