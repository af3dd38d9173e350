gbio_add_family(blas
  HOST call.cpp map.cpp reduce.cpp reduce_plan.cpp
  KERNELS map.cu reduce_direct.cu reduce_staged.cu
  WITHOUT_CUDA kernels_absent.cpp)
# Planning is part of every call's host time, and consists of small functions that should inline.
target_compile_options(gbio_blas_host PRIVATE -fno-semantic-interposition)
