gbio_add_family(hmm
  HOST batch.cpp cpu_forward.cpp pair_hmm.cpp
  KERNELS forward.cu
  WITHOUT_CUDA kernels_absent.cpp)
if(TARGET gbio_hmm_device)
  target_compile_options(gbio_hmm_device PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
endif()
