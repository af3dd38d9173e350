find_package(TBB 2021.5 REQUIRED GLOBAL)

gbio_add_family(runtime
  HOST batch.cpp containers.cpp context.cpp device.cpp device_cache.cpp gpus.cpp
    host_limits.cpp huge_pages.cpp lane.cpp memory.cpp
    operands.cpp parallel.cpp plan.cpp routine.cpp
  KERNELS fill.cu
  CUDA_ONLY driver_cuda.cpp gpus_cuda.cpp pool_cuda.cpp
  WITHOUT_CUDA driver_absent.cpp kernels_absent.cpp
  LIBRARIES TBB::tbb)

list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
set_source_files_properties(gpus_cuda.cpp PROPERTIES
  COMPILE_DEFINITIONS "GBIO_ARCHITECTURES=\"${architectures}\"")
