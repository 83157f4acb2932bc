find_package(Threads REQUIRED)

function(tenon_test name source)
  foreach(test ${name} ${name}-asan)
    add_executable(${test} ${source})
    target_compile_definitions(${test} PRIVATE _POSIX_C_SOURCE=200809L)
    target_link_libraries(${test} tenon::tenon Threads::Threads m)
    add_test(NAME ${test} COMMAND ${test})
  endforeach()
  target_compile_options(${name}-asan PRIVATE -fsanitize=address)
  target_link_options(${name}-asan PRIVATE -fsanitize=address)
endfunction()

tenon_test(handles c/handles.c)
tenon_test(autograd c/autograd.c)
tenon_test(models c/models.c)
set_tests_properties(models models-asan PROPERTIES WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/models)
tenon_test(hosts c/hosts.c)
tenon_test(helpers c/helpers.c)

# It replaces malloc, so AddressSanitizer cannot.
add_executable(memory c/memory.c)
target_link_libraries(memory tenon::tenon m)
add_test(NAME memory COMMAND memory)

# AddressSanitizer needs terabytes of address space.
add_executable(address-space c/address_space.c)
target_link_libraries(address-space tenon::tenon Threads::Threads m)
add_test(NAME address-space COMMAND address-space)

find_program(VALGRIND valgrind)
if(VALGRIND)
  foreach(test handles autograd hosts)
    # The argument shortens the chain of a million nodes.
    add_test(NAME ${test}-valgrind COMMAND ${VALGRIND} --quiet --error-exitcode=1 --fair-sched=yes --leak-check=full
      --show-leak-kinds=definite --errors-for-leak-kinds=definite $<TARGET_FILE:${test}> 1000)
    set_tests_properties(${test}-valgrind PROPERTIES LABELS long)
  endforeach()
endif()

add_executable(unloading c/unloading.c)
target_compile_definitions(unloading PRIVATE _POSIX_C_SOURCE=200809L)
target_include_directories(unloading PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(unloading ${CMAKE_DL_LIBS})
add_test(NAME unloading COMMAND unloading $<TARGET_FILE:tenon::tenon>)

add_executable(handles-static c/handles.c)
target_compile_definitions(handles-static PRIVATE _POSIX_C_SOURCE=200809L)
target_link_libraries(handles-static tenon::static)
add_test(NAME handles-static COMMAND handles-static)

find_package(MPI COMPONENTS C)
if(MPI_FOUND)
  add_executable(ranks c/ranks.c)
  target_link_libraries(ranks tenon::tenon MPI::MPI_C m)
  add_test(NAME ranks COMMAND ${MPIEXEC_EXECUTABLE} -np 2 $<TARGET_FILE:ranks>)
  add_test(NAME ranks-cuda COMMAND ${MPIEXEC_EXECUTABLE} -np 2 $<TARGET_FILE:ranks> cuda)
  set_tests_properties(ranks-cuda PROPERTIES LABELS cuda)
  # Containers run as root and may show one processor.
  set_tests_properties(ranks ranks-cuda PROPERTIES ENVIRONMENT
    "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_rmaps_base_oversubscribe=1;OMPI_MCA_btl=self,vader")
endif()
