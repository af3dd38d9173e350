gbio_add_benchmark(map SOURCES map_benchmark.cpp FAMILIES map LIBRARIES gbio_simulate)
