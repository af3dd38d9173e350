find_package(benchmark REQUIRED)

gbio_add_subdirectories(benchmarks)
