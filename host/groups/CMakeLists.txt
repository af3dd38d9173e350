gbio_add_family(groups
  HOST alleles.cpp batch.cpp consensus.cpp placement.cpp qualities.cpp reads.cpp
       reference.cpp seeds.cpp selection.cpp sites.cpp
  USES poa rescore scores)
