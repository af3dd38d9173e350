option(GBIO_FUZZ "Build the libFuzzer targets, which need clang; see the preset fuzz" OFF)
if(NOT GBIO_FUZZ)
  return()
endif()

add_custom_target(gbio_fuzzers)
foreach(parser IN ITEMS bed compressed groups matrix overlaps tuning windows)
  add_executable(${parser}_fuzzer ${parser}_fuzzer.cpp)
  target_sources(${parser}_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/host/runtime/parallel.cpp)
  target_link_libraries(${parser}_fuzzer PRIVATE gbio_io TBB::tbb)
  target_link_options(${parser}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(gbio_fuzzers ${parser}_fuzzer)
endforeach()
target_sources(matrix_fuzzer PRIVATE
  ${PROJECT_SOURCE_DIR}/host/scores/built_in.cpp ${PROJECT_SOURCE_DIR}/host/scores/score_matrix.cpp)
target_sources(tuning_fuzzer PRIVATE
  ${PROJECT_SOURCE_DIR}/host/tuning/params.cpp ${PROJECT_SOURCE_DIR}/host/tuning/record.cpp)
