gbio_add_family(ragged
  HOST any_sizes.cpp cpu.cpp equal_transposes.cpp equal_vectors.cpp gathering.cpp planners.cpp
    ragged.cpp small.cpp tiled.cpp uniform.cpp
  KERNELS equal_vectors.cu gathered.cu gathered_transpose.cu product.cu small.cu solve.cu
    transpose.cu uniform.cu vectors.cu
  WITHOUT_CUDA kernels_absent.cpp
  USES blas matmul)
