gbio_add_test(graph NO_EMULATOR
  SOURCES graph_test.cpp routines_test.cpp
  CUDA_SOURCES cuda_graph_test.cpp kernels.cu
  FAMILIES graph blas matmul transpose)

add_executable(example_graph ${PROJECT_SOURCE_DIR}/docs/examples/graph.cpp)
gbio_link_families(example_graph device graph matmul transpose)
add_test(NAME example_graph COMMAND example_graph)
set_tests_properties(example_graph PROPERTIES
  PASS_REGULAR_EXPRESSION "^14 32 32 77 \n5 11 17 11 25 39 17 39 61 \ndigraph")

add_executable(example_conjugate_gradients
  ${PROJECT_SOURCE_DIR}/docs/examples/conjugate_gradients.cpp)
gbio_link_families(example_conjugate_gradients device blas graph)
add_test(NAME example_conjugate_gradients COMMAND example_conjugate_gradients)
set_tests_properties(example_conjugate_gradients PROPERTIES
  PASS_REGULAR_EXPRESSION "^direct: 100 of 100 solved\ngraph: 100 of 100 solved\n")
