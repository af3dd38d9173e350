gbio_add_test(graph NO_EMULATOR
  SOURCES graph_test.cpp
  CUDA_SOURCES cuda_graph_test.cpp kernels.cu
  FAMILIES graph)
