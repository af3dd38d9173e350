gbio_add_benchmark(vectors SOURCES vectors.cpp FAMILIES blas graph transpose
  CUDA_SOURCES call_overhead.cu CUDA_LIBRARIES gbio_cublas_peers)
