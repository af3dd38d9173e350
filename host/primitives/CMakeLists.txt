gbio_add_family(primitives
  CUDA_ONLY scan.cu sort.cu
  WITHOUT_CUDA standard.cpp)
