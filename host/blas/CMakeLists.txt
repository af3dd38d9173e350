gbio_add_family(blas
  HOST call.cpp map.cpp reduce.cpp reduce_plan.cpp
  KERNELS map.cu reduce_direct.cu reduce_staged.cu
  WITHOUT_CUDA kernels_absent.cpp)
