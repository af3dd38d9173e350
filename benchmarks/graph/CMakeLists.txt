gbio_add_benchmark(graph SOURCES graph_benchmark.cpp FAMILIES graph blas matmul transpose)
