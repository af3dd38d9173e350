find_package(hwy REQUIRED GLOBAL)

gbio_add_family(pairwise
  HOST batch.cpp cigar.cpp launch.cpp options.cpp routine.cpp cpu/aligner.cpp cpu/fill.cpp
  KERNELS pairwise.cu
  WITHOUT_CUDA kernels_absent.cpp
  LIBRARIES hwy::hwy
  USES primitives scores)
