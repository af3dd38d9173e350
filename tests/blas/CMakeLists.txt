gbio_emulate(blas)
gbio_add_test(blas SOURCES containers_test.cpp random_call.cpp routines_test.cpp
  CUDA_SOURCES cuda_test.cu FAMILIES blas)
gbio_watch(containers_test.cpp)
gbio_link_families(blas_test device graph)
