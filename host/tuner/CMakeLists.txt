gbio_add_family(tuner
  HOST testbed.cpp tuner.cpp verdict.cpp
  KERNELS compare.cu
  WITHOUT_CUDA kernels_absent.cpp)
