gbio_add_benchmark(matmul
  SOURCES matmul_benchmark.cpp
  FAMILIES matmul
  CUDA_SOURCES peers.cpp
  CUDA_LIBRARIES CUDA::cublas)
