include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/centroda)
get_target_property(library_type centroda TYPE)
string(COMPARE EQUAL ${library_type} STATIC_LIBRARY is_static)

# What a program that is linked as C must add for the static library.
set(runtimes ${cxx_runtimes})
if(CENTRODA_OPENMP)
  list(PREPEND runtimes ${OpenMP_CXX_LIBRARIES})
endif()

install(TARGETS centroda EXPORT centroda-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/centroda ${CMAKE_CURRENT_BINARY_DIR}/include/centroda TYPE INCLUDE)
install(EXPORT centroda-targets NAMESPACE centroda:: DESTINATION ${package_dir})

configure_package_config_file(cmake/centroda-config.cmake.in centroda-config.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(centroda-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES
  ${CMAKE_CURRENT_BINARY_DIR}/centroda-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/centroda-config-version.cmake
  DESTINATION ${package_dir})
install(FILES
  ${PROJECT_SOURCE_DIR}/LICENSE
  ${PROJECT_SOURCE_DIR}/NOTICE
  ${PROJECT_SOURCE_DIR}/licenses/MPL-2.0.txt
  DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/centroda)

# pkg-config's paths are relative to its file, so that the installed tree can move.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_include ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# What the library needs is listed even without --static if it is the only kind installed.
set(pc_needs ${CMAKE_THREAD_LIBS_INIT})
if(has_lapack)
  set(BLA_SIZEOF_INTEGER 4)
  find_package(LAPACK QUIET)
  list(APPEND pc_needs ${LAPACK_LINKER_FLAGS} ${LAPACK_LIBRARIES})
endif()
list(APPEND pc_needs ${runtimes})
list(JOIN pc_needs " " pc_needs)
if(is_static)
  set(pc_public_needs ${pc_needs})
else()
  set(pc_private_needs ${pc_needs})
endif()
configure_file(cmake/centroda.pc.in centroda.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/centroda.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
