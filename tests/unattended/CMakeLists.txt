if(TARGET gbio_runtime_emulated)
  add_library(gbio_graph_emulated OBJECT ${PROJECT_SOURCE_DIR}/host/graph/cuda_absent.cpp)
  target_link_libraries(gbio_graph_emulated PUBLIC gbio_settings)
endif()

# This folder's name sorts after those that define the families' emulated kernels.
gbio_add_test(unattended
  SOURCES allocation_test.cpp jobs.cpp load_test.cpp
  FAMILIES align blas graph matmul poa select transpose
  LIBRARIES gbio_simulate)
if(GBIO_CUDA)
  # It takes most of the GPU's memory, and measures what is free.
  set_tests_properties(unattended PROPERTIES RUN_SERIAL ON)
endif()
