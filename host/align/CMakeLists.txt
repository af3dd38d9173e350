gbio_add_family(align
  HOST cpu_aligner.cpp edit_align.cpp edit_paths.cpp
  KERNELS edit_paths.cu
  WITHOUT_CUDA kernels_absent.cpp)
