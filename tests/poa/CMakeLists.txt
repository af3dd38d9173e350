include(${PROJECT_SOURCE_DIR}/cmake/SpoaReference.cmake)

gbio_emulate(poa)
gbio_add_test(poa
  SOURCES consensus_test.cpp modes_test.cpp random_windows.cpp routine_test.cpp
  FAMILIES poa
  LIBRARIES gbio_io gbio_spoa_reference hwy::hwy)

# The README's program is compiled from the README itself.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md)
file(READ ${PROJECT_SOURCE_DIR}/README.md readme)
string(REGEX MATCH "```cpp\n([^`]*)```" _ "${readme}")
file(GENERATE OUTPUT readme.cpp CONTENT "${CMAKE_MATCH_1}")
add_executable(example_readme ${CMAKE_CURRENT_BINARY_DIR}/readme.cpp)
gbio_link_families(example_readme device poa)
add_test(NAME example_readme COMMAND example_readme)
set_tests_properties(example_readme PROPERTIES PASS_REGULAR_EXPRESSION "^GATTACA\n$")
