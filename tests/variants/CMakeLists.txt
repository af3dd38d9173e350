# This folder's name sorts after those that define the families' emulated kernels.
gbio_add_test(variants
  SOURCES arrays_test.cpp factor_test.cpp genomics_test.cpp map_test.cpp hmm_test.cpp pairwise_test.cpp sweep.cpp
  CUDA_SOURCES census.cpp leave_nothing.cpp
  FAMILIES align blas factor graph hmm map matmul pairwise poa ragged select transpose tuner
  LIBRARIES gbio_simulate)
if(GBIO_CUDA)
  target_link_options(variants_test PRIVATE
    LINKER:--wrap=__cudaRegisterFunction,--wrap=cudaLaunchKernel,--wrap=cudaLaunchKernelExC)
endif()
