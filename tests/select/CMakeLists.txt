find_library(EDLIB_LIBRARY edlib REQUIRED)
find_package(ZLIB REQUIRED)

gbio_emulate(select)
gbio_add_test(select
  SOURCES select_test.cpp enumerate_test.cpp mapper_test.cpp
  CUDA_SOURCES capture_test.cpp
  FAMILIES pairwise select
  SLOW Mapper.*
  LIBRARIES gbio_io ${EDLIB_LIBRARY} ZLIB::ZLIB)
gbio_link_families(select_test device graph)

add_executable(example_mapper ${PROJECT_SOURCE_DIR}/docs/examples/mapper.cpp)
target_link_libraries(example_mapper PRIVATE ZLIB::ZLIB)
gbio_link_families(example_mapper device pairwise select)
add_test(NAME example_mapper COMMAND example_mapper reference.fa reads.fa
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/data)
set_tests_properties(example_mapper PROPERTIES PASS_REGULAR_EXPRESSION
  "forward\t\\+\tfirst\t20\t80\t0\nreverse\t-\tsecond\t31\t92\t1\nforeign\t\\*\n")
