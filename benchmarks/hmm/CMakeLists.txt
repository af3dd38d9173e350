gbio_add_benchmark(hmm SOURCES hmm_benchmark.cpp FAMILIES hmm LIBRARIES gbio_simulate)
