cmake_minimum_required(VERSION 3.21)
file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(tenon VERSION ${version} LANGUAGES C)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Cargo.toml)

option(TENON_BUILD_COMMAND "Build and install the tenon command" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_TESTS "Build the C harness and the examples" ${PROJECT_IS_TOP_LEVEL})
set(TENON_CARGO_TARGET_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where cargo builds")
find_program(TENON_CARGO cargo HINTS $ENV{HOME}/.cargo/bin REQUIRED)
find_program(TENON_LD NAMES ld.bfd ld REQUIRED)

# Cargo knows what is stale, so it is always asked.
set(TENON_LIBRARY_DIR ${TENON_CARGO_TARGET_DIR}/release)
set(TENON_SHARED_LIBRARY ${TENON_LIBRARY_DIR}/libtenon.so)
set(TENON_STATIC_LIBRARY ${TENON_LIBRARY_DIR}/static/libtenon.a)
add_custom_target(tenon-cargo ALL
  COMMAND ${TENON_CARGO} build --release --locked --target-dir ${TENON_CARGO_TARGET_DIR}
  COMMAND ${CMAKE_COMMAND} -E create_symlink libtenon.so ${TENON_LIBRARY_DIR}/libtenon.so.1
  COMMAND ${CMAKE_COMMAND} -DOPEN=${TENON_LIBRARY_DIR}/libtenon.a -DSEALED=${TENON_STATIC_LIBRARY}
    -DLD=${TENON_LD} -DOBJCOPY=${CMAKE_OBJCOPY} -DAR=${CMAKE_AR} -P cmake/seal.cmake
  BYPRODUCTS ${TENON_SHARED_LIBRARY} ${TENON_STATIC_LIBRARY}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  USES_TERMINAL VERBATIM)

set(TENON_INCLUDE_DIRS ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/bindings/cpp ${PROJECT_SOURCE_DIR}/bindings/mpi)
set(TENON_SCOPE GLOBAL)
include(cmake/tenon-targets.cmake)
add_dependencies(tenon::tenon tenon-cargo)
add_dependencies(tenon::static tenon-cargo)

include(cmake/install.cmake)

if(TENON_BUILD_TESTS)
  enable_testing()
  set(CMAKE_C_STANDARD 11)
  set(CMAKE_C_EXTENSIONS OFF)
  add_compile_options(-Wall -Wextra -Wpedantic -Werror)
  add_subdirectory(examples)
  add_subdirectory(ffi-tests)
endif()

if(TENON_BUILD_COMMAND)
  add_subdirectory(command)
endif()
