add_library(gbio_matmul_cases OBJECT cases.cpp)
target_link_libraries(gbio_matmul_cases PUBLIC gbio_settings)
if(GBIO_CUDA)
  add_library(gbio_cublas_peers STATIC peers.cpp)
  target_link_libraries(gbio_cublas_peers PUBLIC gbio_settings CUDA::cublas)
  target_link_libraries(gbio_matmul_cases PUBLIC gbio_cublas_peers)
  target_compile_definitions(gbio_matmul_cases PRIVATE GBIO_BENCHMARK_CUDA)
endif()

gbio_add_benchmark(matmul
  SOURCES matmul_benchmark.cpp
  FAMILIES blas graph matmul transpose
  LIBRARIES gbio_matmul_cases)

add_executable(fit_weights fit_weights.cpp)
target_link_libraries(fit_weights PRIVATE gbio_matmul_cases gbio_benchmark_support)
gbio_link_families(fit_weights device blas graph matmul transpose tuner)
add_dependencies(gbio_benchmarks fit_weights)
