find_package(CLI11 REQUIRED)

add_library(gbio_benchmark_support OBJECT flags.cpp harness.cpp shape.cpp table.cpp workload.cpp)
target_link_libraries(gbio_benchmark_support
  PUBLIC gbio_settings benchmark::benchmark PRIVATE CLI11::CLI11)
# Nothing timed runs here, and CLI11 is slow to optimise.
set_source_files_properties(flags.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(GBIO_CUDA)
  target_sources(gbio_benchmark_support PRIVATE device_cuda.cu)
else()
  target_sources(gbio_benchmark_support PRIVATE device_absent.cpp)
endif()
