find_library(GBIO_PARASAIL_LIBRARY parasail REQUIRED)
find_library(GBIO_MINIMAP2_LIBRARY minimap2 REQUIRED)
find_package(ZLIB REQUIRED)

gbio_emulate(pairwise)
gbio_add_test(pairwise
  SOURCES contract_test.cpp fixture.cpp references.cpp results_test.cpp
  CUDA_SOURCES graph_test.cpp
  FAMILIES pairwise
  SLOW *StoredOnes* *LongPairs*
  LIBRARIES gbio_simulate ${GBIO_PARASAIL_LIBRARY} ${GBIO_MINIMAP2_LIBRARY} ZLIB::ZLIB)
gbio_link_families(pairwise_test device graph)
