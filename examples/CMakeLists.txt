function(tenon_example name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} tenon::tenon m)
endfunction()

tenon_example(curve curve.c)
tenon_example(digits digits.c)
tenon_example(signal signal.c)

find_library(STB_LIBRARY stb)
if(STB_LIBRARY)
  tenon_example(classify classify.c resnet.c)
  target_link_libraries(classify ${STB_LIBRARY})
endif()
