gbio_add_family(rescore
  HOST candidates.cpp differences.cpp error_model.cpp gains.cpp locus.cpp rescorer.cpp
  USES align hmm)
