gbio_add_benchmark(select SOURCES select_benchmark.cpp FAMILIES select LIBRARIES gbio_io)
target_compile_definitions(select_benchmark PRIVATE
  GBIO_DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
