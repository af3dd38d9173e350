gbio_add_test(polish
  SOURCES damaged_bam_test.cpp forms_test.cpp inflate_test.cpp polish_test.cpp store_test.cpp
  FAMILIES map poa rescore
  SLOW *LambdaEqualsRacon *FalseHeaders*
  LIBRARIES gbio_io gbio_simulate)
foreach(program IN ITEMS polish_test polish_emulated_test)
  if(TARGET ${program})
    target_link_libraries(${program} PRIVATE gbio_polish_objects)
  endif()
endforeach()
