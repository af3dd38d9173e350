if(NOT (GBIO_BUILD_POLISH OR GBIO_BUILD_PYTHON OR GBIO_BUILD_TOOLS OR GBIO_BUILD_TESTS
        OR GBIO_BUILD_BENCHMARKS))
  return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(htslib REQUIRED IMPORTED_TARGET GLOBAL htslib)
# libarchive has these behind one interface, but brings libxml2 and ICU into each start and wheel.
pkg_check_modules(compressors REQUIRED IMPORTED_TARGET GLOBAL libisal liblzma libzstd)
find_library(GBIO_BZIP2_LIBRARY bz2 REQUIRED)

add_library(gbio_io STATIC
  alignments.cpp cigar.cpp compress.cpp decompress.cpp error.cpp file.cpp inflate.cpp input.cpp
  kinds.cpp lines.cpp output.cpp overlaps.cpp paths.cpp scan.cpp sequence_files.cpp sequences.cpp
  windows.cpp)
target_sources(gbio_io PRIVATE
  aligned_reads.cpp bed.cpp group_files.cpp group_regions.cpp group_tags.cpp key_sorter.cpp
  sorted_groups.cpp)
target_link_libraries(gbio_io PUBLIC gbio_settings
  PRIVATE PkgConfig::htslib PkgConfig::compressors ${GBIO_BZIP2_LIBRARY})
