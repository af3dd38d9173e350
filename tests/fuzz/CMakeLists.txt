option(GBIO_FUZZ "Build the libFuzzer targets, which need clang; see the preset fuzz" OFF)
if(NOT GBIO_FUZZ)
  return()
endif()

add_custom_target(gbio_fuzzers)
foreach(parser IN ITEMS overlaps tuning windows)
  add_executable(${parser}_fuzzer ${parser}_fuzzer.cpp)
  target_link_libraries(${parser}_fuzzer PRIVATE gbio_io)
  target_link_options(${parser}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(gbio_fuzzers ${parser}_fuzzer)
endforeach()
target_sources(tuning_fuzzer PRIVATE
  ${PROJECT_SOURCE_DIR}/host/tuning/params.cpp ${PROJECT_SOURCE_DIR}/host/tuning/record.cpp)
