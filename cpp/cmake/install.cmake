include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/centroda)
get_target_property(library_type centroda TYPE)
string(COMPARE EQUAL ${library_type} STATIC_LIBRARY is_static)
get_target_property(definitions centroda INTERFACE_COMPILE_DEFINITIONS)
set(has_lapack OFF)
if(CENTRODA_HAS_LAPACK IN_LIST definitions)
  set(has_lapack ON)
endif()

install(TARGETS centroda EXPORT centroda-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/centroda TYPE INCLUDE)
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
