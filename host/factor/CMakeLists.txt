# At -O3 the CPU back end, which is plain loops, takes as long to compile as the largest kernels.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

gbio_add_family(factor
  HOST blocked.cpp call.cpp cpu.cpp policy.cpp ragged.cpp routine.cpp
  KERNELS chores.cu general.cu panels.cu ragged.cu small.cu
  WITHOUT_CUDA kernels_absent.cpp
  USES matmul)
