gbio_emulate(hmm)
gbio_add_test(hmm SOURCES differences_test.cpp pair_hmm_test.cpp FAMILIES rescore LIBRARIES gbio_simulate)
