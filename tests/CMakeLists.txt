find_package(GTest REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)

option(GBIO_JOIN_TESTS "Compile each test's sources as one, which shortens a first build" OFF)

# Tests spend longer compiling than running.
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
string(REPLACE "-O3" "-O0" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")

# A sanitizer leaves out the targets that have its property. AddressSanitizer skips the tests' own
# code, which would double the time, and ThreadSanitizer the emulator, whose fibers it cannot follow.
# That code gets the flags of an ordinary build, so that ccache compiles it only once.
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=(address|thread)" AND NOT GBIO_FUZZ)
  set(gbio_sanitizer ${CMAKE_MATCH_1})
  set(skips_address GBIO_UNWATCHED)
  set(skips_thread GBIO_EMULATED)
  separate_arguments(gbio_watching UNIX_COMMAND "${CMAKE_CXX_FLAGS_RELEASE} -UNDEBUG")
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
  add_compile_options(
    "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:${skips_${gbio_sanitizer}}>>>:${gbio_watching}>")
  add_link_options(${gbio_watching})
endif()

# Keeps these sources of a test under AddressSanitizer, for the templates that they instantiate.
function(gbio_watch)
  set_source_files_properties(${ARGN} PROPERTIES
    COMPILE_OPTIONS "${gbio_watching}" SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

add_library(gbio_test_support OBJECT support/backends.cpp)
target_link_libraries(gbio_test_support PUBLIC gbio_settings GTest::gmock GTest::gtest_main)
set_source_files_properties(support/backends.cpp PROPERTIES
  COMPILE_DEFINITIONS GBIO_DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")

# gbio_emulate(<family> [<file>...])
#
# Defines gbio_<family>_emulated: the family's KERNELS compiled for the warp emulator, and any files
# that stand in for its CUDA_ONLY sources.
function(gbio_emulate family)
  get_target_property(kernels gbio_${family}_host GBIO_KERNELS)
  set(sources ${ARGN})
  foreach(kernel IN LISTS kernels)
    cmake_path(GET kernel STEM stem)
    set(wrapper ${PROJECT_BINARY_DIR}/emulated/${family}_${stem}.cpp)
    file(RELATIVE_PATH include ${PROJECT_SOURCE_DIR} ${kernel})
    file(CONFIGURE OUTPUT ${wrapper} CONTENT
      "#include \"tests/support/emulator/builtins.hpp\"\n\n#include \"${include}\"  // NOLINT\n")
    list(APPEND sources ${wrapper})
  endforeach()
  add_library(gbio_${family}_emulated OBJECT ${sources})
  target_link_libraries(gbio_${family}_emulated PUBLIC gbio_settings)
  target_compile_options(gbio_${family}_emulated PRIVATE -fno-strict-aliasing -Wno-unknown-pragmas)
  if(gbio_sanitizer STREQUAL "thread")
    set_target_properties(gbio_${family}_emulated PROPERTIES GBIO_EMULATED ON UNITY_BUILD OFF)
  endif()
endfunction()

# gbio_add_test(<name> SOURCES <file>... [FAMILIES <family>...] [LIBRARIES <target>...]
#               [CUDA_SOURCES <file>...] [SLOW <pattern>...] [NO_EMULATOR])
#
# Builds <name>_test, and from the same objects <name>_emulated_test, whose GPU is the emulator.
# CUDA_SOURCES need the toolkit, and go into the first alone. The tests that match a SLOW pattern
# repeat others on more data, and are left out under AddressSanitizer.
function(gbio_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg NO_EMULATOR ""
    "SOURCES;CUDA_SOURCES;FAMILIES;LIBRARIES;SLOW")
  if(gbio_sanitizer STREQUAL "address" AND arg_SLOW)
    list(JOIN arg_SLOW ":" slow)
    set(without_slow -${slow})
    set(filter --gtest_filter=${without_slow})
  endif()
  add_library(${name}_test_objects OBJECT ${arg_SOURCES})
  target_link_libraries(${name}_test_objects PUBLIC gbio_test_support ${arg_LIBRARIES})
  # GoogleTest's macros compile twice as fast as with -O1, but mislead that warning.
  target_compile_options(${name}_test_objects PUBLIC
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Og -Wno-maybe-uninitialized>)
  set_target_properties(${name}_test_objects PROPERTIES
    GBIO_UNWATCHED ON UNITY_BUILD ${GBIO_JOIN_TESTS})

  add_executable(${name}_test)
  if(GBIO_CUDA)
    target_sources(${name}_test PRIVATE ${arg_CUDA_SOURCES})
  endif()
  target_link_libraries(${name}_test PRIVATE ${name}_test_objects gbio_test_support)
  gbio_link_families(${name}_test device ${arg_FAMILIES})
  add_test(NAME ${name} COMMAND ${name}_test ${filter})

  if(NOT arg_NO_EMULATOR)
    add_executable(${name}_emulated_test)
    target_link_libraries(${name}_emulated_test PRIVATE ${name}_test_objects gbio_test_support)
    gbio_link_families(${name}_emulated_test emulated ${arg_FAMILIES})
    add_test(NAME ${name}_emulated
      COMMAND ${name}_emulated_test --gtest_filter=*/gpu*${without_slow})
  endif()
endfunction()

gbio_emulate(runtime
  support/emulator/driver.cpp support/emulator/emulator.cpp support/emulator/fiber.cpp)
target_compile_options(gbio_runtime_emulated PRIVATE -O2)
target_link_libraries(gbio_runtime_emulated PRIVATE Boost::context)
# Sanitizers are to watch the kernels, and would spend most of their time in the scheduler.
set_source_files_properties(support/emulator/emulator.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=all)

# These loops would take most of a sanitizer's time. They fill matrices that belong to one thread,
# so ThreadSanitizer leaves them out.
set(in_hot_loops_address -O2 -fno-sanitize=alignment,null,object-size,pointer-overflow)
set(in_hot_loops_thread -O2 -fno-sanitize=thread)
foreach(source IN ITEMS align/cpu_aligner.cpp hmm/cpu_forward.cpp poa/cpu/fill.cpp)
  string(REGEX MATCH "^[a-z]+" family ${source})
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/host/${source} TARGET_DIRECTORY gbio_${family}_host
    APPEND PROPERTY COMPILE_OPTIONS ${in_hot_loops_${gbio_sanitizer}})
endforeach()

gbio_add_subdirectories(tests)
