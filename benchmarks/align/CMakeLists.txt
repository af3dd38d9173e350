gbio_add_benchmark(align SOURCES align_benchmark.cpp FAMILIES align LIBRARIES gbio_simulate)
