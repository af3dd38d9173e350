include(${PROJECT_SOURCE_DIR}/cmake/SpoaReference.cmake)

gbio_add_benchmark(poa SOURCES poa_benchmark.cpp FAMILIES poa
  LIBRARIES gbio_simulate gbio_spoa_reference)
target_compile_definitions(poa_benchmark PRIVATE
  GBIO_DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
