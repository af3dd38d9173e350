gbio_add_test(manual NO_EMULATOR
  SOURCES arrays_test.cpp factor_test.cpp genomics_test.cpp pairwise_test.cpp
  CUDA_SOURCES cuda_test.cpp
  FAMILIES align blas factor graph groups map matmul pairwise poa ragged rescore select transpose tuner)
target_link_libraries(manual_test PRIVATE gbio_polish_objects)
set_tests_properties(manual PROPERTIES ENVIRONMENT GBIO_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

if(TARGET gbio_cli)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_test(NAME manual_layers
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py)
  add_test(NAME manual_pages
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/pages_test.py)
  set_tests_properties(manual_pages PROPERTIES ENVIRONMENT GBIO=$<TARGET_FILE:gbio_cli>)
endif()
