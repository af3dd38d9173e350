gbio_add_benchmark(ragged
  SOURCES ragged_benchmark.cpp
  FAMILIES ragged transpose
  CUDA_LIBRARIES gbio_cublas_peers)
