if(TARGET gbio_runtime_emulated)
  gbio_emulate(factor)
endif()

# Only an installation, and not the unpacking of a sysroot, links it from outside its folder.
find_library(GBIO_BLAS blas REQUIRED PATH_SUFFIXES blas)
find_library(GBIO_LAPACKE lapacke REQUIRED)
gbio_add_test(factor
  SOURCES accuracy_test.cpp checks.cpp contract_test.cpp dense.cpp ragged_test.cpp
  FAMILIES blas factor graph
  LIBRARIES ${GBIO_BLAS} ${GBIO_LAPACKE})

add_executable(example_kalman ${PROJECT_SOURCE_DIR}/docs/examples/kalman.cpp)
gbio_link_families(example_kalman device blas factor graph)
add_test(NAME example_kalman COMMAND example_kalman)
set_tests_properties(example_kalman PROPERTIES PASS_REGULAR_EXPRESSION "an estimate by 0\\.3")

add_executable(example_solve ${PROJECT_SOURCE_DIR}/docs/examples/solve.cpp)
gbio_link_families(example_solve device blas factor)
add_test(NAME example_solve COMMAND example_solve)
set_tests_properties(example_solve PROPERTIES PASS_REGULAR_EXPRESSION "error is [0-9.]+e-1[56]")
