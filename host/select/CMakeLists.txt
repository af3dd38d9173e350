gbio_add_family(select
  HOST enumerate.cpp read_queue.cpp round.cpp seed_hits.cpp start.cpp
  KERNELS select.cu
  WITHOUT_CUDA kernels_absent.cpp
  USES primitives)
