if(NOT (GBIO_BUILD_POLISH OR GBIO_BUILD_PYTHON OR GBIO_BUILD_TOOLS OR GBIO_BUILD_TESTS
        OR GBIO_BUILD_BENCHMARKS))
  return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(htslib REQUIRED IMPORTED_TARGET GLOBAL htslib)

add_library(gbio_io STATIC
  file.cpp input.cpp lines.cpp output.cpp overlaps.cpp scan.cpp sequences.cpp windows.cpp)
target_link_libraries(gbio_io PUBLIC gbio_settings PRIVATE PkgConfig::htslib)
