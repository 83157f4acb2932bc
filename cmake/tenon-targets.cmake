# Defines the targets, for the source tree and for an installation alike.

add_library(tenon::tenon SHARED IMPORTED ${TENON_SCOPE})
set_target_properties(tenon::tenon PROPERTIES
  IMPORTED_LOCATION "${TENON_LIBRARY_DIR}/libtenon.so"
  IMPORTED_SONAME libtenon.so.1
  INTERFACE_INCLUDE_DIRECTORIES "${TENON_INCLUDE_DIRS}")

add_library(tenon::static STATIC IMPORTED ${TENON_SCOPE})
set_target_properties(tenon::static PROPERTIES
  IMPORTED_LOCATION "${TENON_LIBRARY_DIR}/libtenon.a"
  INTERFACE_INCLUDE_DIRECTORIES "${TENON_INCLUDE_DIRS}"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m")
