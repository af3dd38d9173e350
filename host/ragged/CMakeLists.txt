gbio_add_family(ragged
  HOST any_sizes.cpp cpu.cpp planners.cpp ragged.cpp small.cpp tiled.cpp uniform.cpp
  KERNELS product.cu small.cu solve.cu transpose.cu uniform.cu vectors.cu
  WITHOUT_CUDA kernels_absent.cpp
  USES blas matmul)
