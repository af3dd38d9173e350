include(${PROJECT_SOURCE_DIR}/cmake/SpoaReference.cmake)

add_library(gbio_random_windows STATIC random_windows.cpp)
target_link_libraries(gbio_random_windows PUBLIC gbio_settings)
set_target_properties(gbio_random_windows PROPERTIES GBIO_UNWATCHED ON)

gbio_emulate(poa)
gbio_add_test(poa
  SOURCES consensus_test.cpp modes_test.cpp recorded_test.cpp routine_test.cpp scoring_test.cpp
    skipping_test.cpp upload_test.cpp
  FAMILIES poa
  SLOW *OnTheOtherSets* *OfAnySizeShareOneCall* *OfADeepGroup* PoaRecorded.Convex*
  LIBRARIES PkgConfig::htslib gbio_io gbio_random_windows gbio_spoa_reference)

# It includes the kernel's steps, so it runs on the emulator alone.
if(TARGET gbio_runtime_emulated)
  add_executable(poa_steps_test steps_test.cpp)
  target_include_directories(poa_steps_test SYSTEM PRIVATE ${SPOA_INCLUDE_DIR})
  target_compile_options(poa_steps_test PRIVATE -fno-strict-aliasing -Wno-unknown-pragmas)
  set_target_properties(poa_steps_test PROPERTIES GBIO_UNWATCHED ON)
  target_link_libraries(poa_steps_test PRIVATE
    gbio_random_windows gbio_spoa_reference gbio_test_support)
  gbio_link_families(poa_steps_test emulated poa)
  add_test(NAME poa_steps COMMAND poa_steps_test)
endif()

add_executable(example_consensus ${PROJECT_SOURCE_DIR}/docs/examples/consensus.cpp)
gbio_link_families(example_consensus device poa)
add_test(NAME example_consensus COMMAND example_consensus)
set_tests_properties(example_consensus PROPERTIES PASS_REGULAR_EXPRESSION "^GATTACA\n$")
