include(${PROJECT_SOURCE_DIR}/cmake/SpoaReference.cmake)

gbio_emulate(poa)
gbio_add_test(poa
  SOURCES consensus_test.cpp modes_test.cpp random_windows.cpp routine_test.cpp
  FAMILIES poa
  LIBRARIES gbio_io gbio_spoa_reference hwy::hwy)
