# Compilers, language levels and the settings that every gbio target shares.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# An option of ON, OFF or AUTO. AUTO is resolved to `is_found` at every configure, so that what is
# installed later is found. The cache holds the outcome as <name>_USED.
macro(gbio_automatic_option name help is_found)
  set(${name} AUTO CACHE STRING "${help}: ON, OFF or AUTO")
  string(TOUPPER "${${name}}" gbio_wanted)
  if((gbio_wanted STREQUAL "AUTO" AND ${is_found}) OR (NOT gbio_wanted STREQUAL "AUTO" AND ${name}))
    set(${name} ON)
  else()
    set(${name} OFF)
  endif()
  set(${name}_USED ${${name}} CACHE INTERNAL "")
endmacro()

# A toolkit that is there but does not work is an error, never a quiet build without the GPU.
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(gbio_nvcc nvcc NO_CACHE
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
    PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX} OR gbio_nvcc)
  set(gbio_has_toolkit ON)
endif()
gbio_automatic_option(GBIO_CUDA "Build the GPU back end" gbio_has_toolkit)
message(STATUS "gbio: the GPU back end (GBIO_CUDA) is ${GBIO_CUDA}")

find_package(Threads REQUIRED)

add_library(gbio_settings INTERFACE)
target_include_directories(gbio_settings INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_link_libraries(gbio_settings INTERFACE Threads::Threads)
target_compile_options(gbio_settings INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off>)
# A parent project that names no build type would leave gbio unoptimised.
target_compile_options(gbio_settings INTERFACE $<$<CONFIG:>:-O3 -DNDEBUG>)
if(GBIO_WARNINGS_AS_ERRORS)
  target_compile_options(gbio_settings INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()

if(GBIO_CUDA)
  if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "")
    set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS})
  endif()
  if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "")
    # Machine code runs on later minor versions too, and other GPUs compile the PTX of 90.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 89-real 90)
    set(gbio_has_all_architectures ON)
  endif()
  foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
    if(architecture MATCHES "^[0-9]+" AND CMAKE_MATCH_0 LESS 75)
      message(FATAL_ERROR "gbio needs compute capability 7.5, but CMAKE_CUDA_ARCHITECTURES is "
        "${CMAKE_CUDA_ARCHITECTURES}. Set it to your GPUs, or empty it before you add gbio.")
    endif()
  endforeach()
  if(gbio_nvcc)
    set(CMAKE_CUDA_COMPILER ${gbio_nvcc} CACHE FILEPATH "CUDA compiler")
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 12.2 REQUIRED)
  if(gbio_has_all_architectures AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
  endif()
  message(STATUS "gbio: GPU code is for ${CMAKE_CUDA_ARCHITECTURES}")
  # CMake writes the compiler's default there when a project enables CUDA and names no GPU.
  get_property(origin CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
  if(origin STREQUAL "CUDA architectures" AND CMAKE_CUDA_ARCHITECTURES STREQUAL "75")
    message(WARNING "gbio is built for compute capability 7.5, the compiler's default, and will be "
      "slow on newer GPUs. Set CMAKE_CUDA_ARCHITECTURES to your GPUs, or empty it before you add gbio.")
  endif()
  # CMake 3.25.1 does not know nvcc's flag for C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_STANDARD_REQUIRED ON)
  target_compile_options(gbio_settings INTERFACE
    $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
endif()
