if(TARGET gbio_runtime_emulated)
  gbio_emulate(matmul ${PROJECT_SOURCE_DIR}/host/matmul/toolkit_absent.cpp)
endif()

gbio_add_test(matmul
  SOURCES contract_test.cpp defaults_test.cpp matrices.cpp results_test.cpp
  CUDA_SOURCES capture_test.cpp
  FAMILIES matmul)
if(TARGET matmul_emulated_test)
  target_sources(matmul_emulated_test PRIVATE older_code_test.cpp)
endif()
