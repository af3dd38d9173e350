find_package(GTest REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)

option(GBIO_JOIN_TESTS "Compile each test's sources as one, which shortens a first build" OFF)

# Tests spend longer compiling than running.
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# AddressSanitizer leaves out the tests' own code, which would double the time. That code gets the
# flags of an ordinary build, so that ccache compiles it once for both.
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=address" AND NOT GBIO_FUZZ)
  separate_arguments(gbio_watching UNIX_COMMAND "${CMAKE_CXX_FLAGS_RELEASE} -UNDEBUG")
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
  add_compile_options("$<$<NOT:$<BOOL:$<TARGET_PROPERTY:GBIO_UNWATCHED>>>:${gbio_watching}>")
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
  if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=thread")
    # It cannot follow the emulator's fibers, and launches run one at a time.
    target_compile_options(gbio_${family}_emulated PRIVATE -fno-sanitize=thread)
  endif()
endfunction()

# gbio_add_test(<name> SOURCES <file>... [FAMILIES <family>...] [LIBRARIES <target>...]
#               [CUDA_SOURCES <file>...] [NO_EMULATOR])
#
# Builds <name>_test, and from the same objects <name>_emulated_test, whose GPU is the emulator.
# CUDA_SOURCES need the toolkit, and go into the first alone.
function(gbio_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg NO_EMULATOR "" "SOURCES;CUDA_SOURCES;FAMILIES;LIBRARIES")
  add_library(${name}_test_objects OBJECT ${arg_SOURCES})
  target_link_libraries(${name}_test_objects PUBLIC gbio_test_support ${arg_LIBRARIES})
  set_target_properties(${name}_test_objects PROPERTIES
    GBIO_UNWATCHED ON UNITY_BUILD ${GBIO_JOIN_TESTS})

  add_executable(${name}_test)
  if(GBIO_CUDA)
    target_sources(${name}_test PRIVATE ${arg_CUDA_SOURCES})
  endif()
  target_link_libraries(${name}_test PRIVATE ${name}_test_objects gbio_test_support)
  gbio_link_families(${name}_test device ${arg_FAMILIES})
  add_test(NAME ${name} COMMAND ${name}_test)

  if(NOT arg_NO_EMULATOR)
    add_executable(${name}_emulated_test)
    target_link_libraries(${name}_emulated_test PRIVATE ${name}_test_objects gbio_test_support)
    gbio_link_families(${name}_emulated_test emulated ${arg_FAMILIES})
    add_test(NAME ${name}_emulated COMMAND ${name}_emulated_test --gtest_filter=*/gpu*)
  endif()
endfunction()

gbio_emulate(runtime
  support/emulator/driver.cpp support/emulator/emulator.cpp support/emulator/fiber.cpp)
target_compile_options(gbio_runtime_emulated PRIVATE -O2)
target_link_libraries(gbio_runtime_emulated PRIVATE Boost::context)
# Sanitizers are to watch the kernels, and would spend most of their time in the scheduler.
set_source_files_properties(support/emulator/emulator.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=all)

if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=thread")
  # It fills a matrix that belongs to one thread, and would take most of the time.
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/host/poa/cpu/fill.cpp TARGET_DIRECTORY gbio_poa_host
    APPEND PROPERTY COMPILE_OPTIONS -O2 -fno-sanitize=thread)
endif()

gbio_add_subdirectories(tests)
