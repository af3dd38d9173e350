gbio_add_test(runtime
  SOURCES batch_test.cpp context_test.cpp host_limits_test.cpp parallel_test.cpp routine_test.cpp
  CUDA_SOURCES cuda_test.cu)
