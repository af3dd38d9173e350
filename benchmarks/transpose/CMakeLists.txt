gbio_add_benchmark(transpose
  SOURCES transpose_benchmark.cpp
  FAMILIES transpose
  CUDA_LIBRARIES CUDA::cublas)
