# gbio_spoa_reference: racon's window step over libspoa, for tests and benchmarks alone.
include_guard(GLOBAL)

# The package's own CMake file asks for CpuFeatures, which its shared library does not need.
find_path(SPOA_INCLUDE_DIR spoa/spoa.hpp REQUIRED)
find_library(SPOA_LIBRARY spoa REQUIRED)

add_library(gbio_spoa_reference STATIC ${PROJECT_SOURCE_DIR}/tests/poa/spoa_reference.cpp)
target_include_directories(gbio_spoa_reference SYSTEM PRIVATE ${SPOA_INCLUDE_DIR})
target_link_libraries(gbio_spoa_reference PUBLIC gbio_settings PRIVATE ${SPOA_LIBRARY})
