# Keeps the library's insides apart from the program that links it.

# The linker keeps one copy of each template instance. A program's own Eigen, of another version or
# alignment, would replace ours, so ours lives in a namespace of another name.
target_compile_definitions(centroda PRIVATE Eigen=centroda_eigen)

# Only what is marked CENTRODA_EXPORT is visible. The standard library marks its own templates
# visible too, so the linker is told to hide those.
set_target_properties(centroda PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
if(BUILD_SHARED_LIBS AND UNIX AND NOT APPLE)
  target_link_options(centroda PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
  set_property(TARGET centroda APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
endif()
