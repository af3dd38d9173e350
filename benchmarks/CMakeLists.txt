find_package(benchmark REQUIRED)
add_custom_target(gbio_benchmarks)

# gbio_add_benchmark(<name> SOURCES <file>... [FAMILIES <family>...] [LIBRARIES <target>...]
#                    [CUDA_SOURCES <file>...] [CUDA_LIBRARIES <target>...])
#
# Builds <name>_benchmark on the harness in support/. The CUDA_ lists count only in a build with
# the toolkit, which also defines GBIO_BENCHMARK_CUDA.
function(gbio_add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" ""
    "SOURCES;FAMILIES;LIBRARIES;CUDA_SOURCES;CUDA_LIBRARIES")
  add_executable(${name}_benchmark ${arg_SOURCES})
  set_property(GLOBAL APPEND PROPERTY GBIO_BENCHMARKS ${name}_benchmark)
  target_link_libraries(${name}_benchmark PRIVATE gbio_benchmark_support ${arg_LIBRARIES})
  add_dependencies(gbio_benchmarks ${name}_benchmark)
  gbio_link_families(${name}_benchmark device tuner ${arg_FAMILIES})
  if(GBIO_CUDA)
    target_sources(${name}_benchmark PRIVATE ${arg_CUDA_SOURCES})
    target_link_libraries(${name}_benchmark PRIVATE ${arg_CUDA_LIBRARIES})
    target_compile_definitions(${name}_benchmark PRIVATE GBIO_BENCHMARK_CUDA)
  endif()
endfunction()

gbio_add_subdirectories(benchmarks)
