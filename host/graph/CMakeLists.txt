gbio_add_family(graph
  HOST byte_routines.cpp graph.cpp topology.cpp
  KERNELS idle.cu
  CUDA_ONLY cuda_graph.cpp cuda_step.cpp
  WITHOUT_CUDA cuda_absent.cpp)
