find_library(GBIO_MINIMAP2_LIBRARY minimap2 REQUIRED)
find_package(ZLIB REQUIRED)

gbio_emulate(map)
gbio_add_test(map
  SOURCES chains_test.cpp mapper_test.cpp minimap2.cpp seeding_test.cpp
  SLOW *Tangled*/cpu *TandemRepeats*/cpu
  FAMILIES map
  LIBRARIES gbio_simulate ${GBIO_MINIMAP2_LIBRARY} ZLIB::ZLIB)

add_executable(example_map_reads ${PROJECT_SOURCE_DIR}/docs/examples/map_reads.cpp)
gbio_link_families(example_map_reads device map)
add_test(NAME example_map_reads COMMAND example_map_reads)
set_tests_properties(example_map_reads PROPERTIES PASS_REGULAR_EXPRESSION
  "\nread\t2000\t[0-9]\t199[0-9]\t-\tcontig\t5000\t100[0-9]\t299[0-9]\t")

add_executable(example_minimizer_hits ${PROJECT_SOURCE_DIR}/docs/examples/minimizer_hits.cpp)
gbio_link_families(example_minimizer_hits device map select)
add_test(NAME example_minimizer_hits COMMAND example_minimizer_hits)
set_tests_properties(example_minimizer_hits PROPERTIES PASS_REGULAR_EXPRESSION
  "^read 0 starts at 700\nread 1 starts at 2300\n$")
