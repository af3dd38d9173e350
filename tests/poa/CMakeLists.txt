include(${PROJECT_SOURCE_DIR}/cmake/SpoaReference.cmake)

gbio_emulate(poa)
gbio_add_test(poa
  SOURCES consensus_test.cpp modes_test.cpp random_windows.cpp routine_test.cpp
  FAMILIES poa
  LIBRARIES gbio_io gbio_spoa_reference hwy::hwy)

add_executable(example_consensus ${PROJECT_SOURCE_DIR}/docs/examples/consensus.cpp)
gbio_link_families(example_consensus device poa)
add_test(NAME example_consensus COMMAND example_consensus)
set_tests_properties(example_consensus PROPERTIES PASS_REGULAR_EXPRESSION "^GATTACA\n$")
