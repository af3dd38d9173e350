if(TARGET gbio_runtime_emulated)
  gbio_emulate(tuner)
endif()
gbio_add_test(tuning
  SOURCES store_test.cpp tuner_test.cpp
  FAMILIES tuner blas matmul transpose)
set_source_files_properties(store_test.cpp PROPERTIES
  COMPILE_DEFINITIONS GBIO_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

if(GBIO_CUDA)
  add_executable(example_own_routine ${PROJECT_SOURCE_DIR}/docs/examples/own_routine.cu)
  gbio_link_families(example_own_routine device tuner)
  add_test(NAME example_own_routine COMMAND example_own_routine)
  set_tests_properties(example_own_routine PROPERTIES
    ENVIRONMENT GBIO_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache
    PASS_REGULAR_EXPRESSION "TGTAATCTTT on ")
endif()
