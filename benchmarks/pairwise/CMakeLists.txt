find_library(GBIO_PARASAIL_LIBRARY parasail REQUIRED)
find_library(GBIO_MINIMAP2_LIBRARY minimap2 REQUIRED)

gbio_add_benchmark(pairwise SOURCES pairwise_benchmark.cpp FAMILIES pairwise
  LIBRARIES gbio_simulate ${GBIO_PARASAIL_LIBRARY} ${GBIO_MINIMAP2_LIBRARY})
