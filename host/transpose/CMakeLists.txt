gbio_add_family(transpose
  HOST tiling.cpp transpose.cpp
  KERNELS transpose.cu
  WITHOUT_CUDA kernels_absent.cpp)
