cmake_minimum_required(VERSION 3.25)
project(gbio VERSION 0.1.0 DESCRIPTION "Batched GPU kernels for HPC and genomics" LANGUAGES CXX)

option(GBIO_BUILD_TOOLS "Build the gbio command" ${PROJECT_IS_TOP_LEVEL})
option(GBIO_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GBIO_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(GBIO_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Families.cmake)

add_library(gbio)
add_library(gbio::gbio ALIAS gbio)
target_include_directories(gbio PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(gbio PUBLIC cxx_std_17)
set_target_properties(gbio PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

gbio_add_subdirectories(host)

if(GBIO_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(GBIO_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
