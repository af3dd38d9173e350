gbio_add_benchmark(factor
  SOURCES factor_benchmark.cpp kalman.cpp
  FAMILIES blas factor graph
  CUDA_SOURCES peers.cpp
  CUDA_LIBRARIES CUDA::cublas CUDA::cusolver)
