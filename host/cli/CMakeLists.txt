if(NOT GBIO_BUILD_TOOLS)
  return()
endif()

find_package(CLI11 REQUIRED)
# Debian's CMake package of edlib names a file that it does not ship.
find_library(GBIO_EDLIB_LIBRARY edlib REQUIRED)

add_executable(gbio_cli
  align.cpp
  align_report.cpp
  backend.cpp
  command.cpp
  compare.cpp
  consensus.cpp
  distance.cpp
  group_report.cpp
  groups.cpp
  info.cpp
  links.cpp
  main.cpp
  map.cpp
  poa_arguments.cpp
  polish.cpp
  ranks.cpp
  simulate.cpp
  spoa.cpp
  terminal.cpp
  tune.cpp
  tuning.cpp
  vcf.cpp)
# Each subcommand has an `Arguments` and a `run` of its own, so their files cannot be joined.
set_target_properties(gbio_cli PROPERTIES OUTPUT_NAME gbio UNITY_BUILD OFF)
target_compile_definitions(gbio_cli PRIVATE GBIO_VERSION="${PROJECT_VERSION}")
target_link_libraries(gbio_cli PRIVATE
  gbio_choice gbio_mapping gbio_polish gbio_io gbio_simulate CLI11::CLI11
  ${GBIO_EDLIB_LIBRARY})
# Each library that is loaded adds to the time of a small job.
target_link_options(gbio_cli PRIVATE LINKER:--as-needed)
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
gbio_automatic_option(GBIO_MPI "Let gbio polish run under mpirun" MPI_FOUND)
if(GBIO_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
  add_library(gbio_ranks OBJECT ranks_mpi.cpp)
  target_link_libraries(gbio_ranks PUBLIC gbio_settings PRIVATE MPI::MPI_CXX)
  target_link_libraries(gbio_cli PRIVATE gbio_ranks)
else()
  target_sources(gbio_cli PRIVATE ranks_absent.cpp)
endif()

set(build "$<CONFIG>, ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(GBIO_CUDA)
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
  string(APPEND build ", CUDA ${CUDAToolkit_VERSION} for ${architectures}")
else()
  string(APPEND build ", without CUDA")
endif()
if(GBIO_MPI)
  string(APPEND build ", MPI ${MPI_CXX_VERSION}")
endif()
set_source_files_properties(info.cpp PROPERTIES COMPILE_DEFINITIONS "GBIO_BUILD=\"${build}\"")
