gbio_add_family(matmul
  HOST as_gemv.cpp cost.cpp cpu.cpp gemm.cpp product_kernels.cpp solve_variants.cpp
    staged_cost.cpp staging.cpp tensor_cost.cpp tensor_tiling.cpp trsm.cpp variants.cpp weights.cpp
  KERNELS pipelined.cu solve.cu solve_by_warps.cu solve_chain.cu staged.cu
    tensor.cu thin.cu unstaged.cu
  CUDA_ONLY cublas.cpp hopper.cpp short_steps.cu
  WITHOUT_CUDA kernels_absent.cpp toolkit_absent.cpp
  USES blas
  LIBRARIES ${CMAKE_DL_LIBS})

if(GBIO_CUDA)
  # wgmma exists in sm_90a alone, and the planner uses it on no other GPU.
  add_library(gbio_matmul_hopper OBJECT ${PROJECT_SOURCE_DIR}/kernels/matmul/hopper.cu)
  set_target_properties(gbio_matmul_hopper PROPERTIES CUDA_ARCHITECTURES 90a-real)
  target_link_libraries(gbio_matmul_hopper PRIVATE gbio_settings CUDA::cudart_static)
  target_sources(gbio_matmul_device INTERFACE $<TARGET_OBJECTS:gbio_matmul_hopper>)
  target_sources(gbio PRIVATE $<TARGET_OBJECTS:gbio_matmul_hopper>)
endif()
