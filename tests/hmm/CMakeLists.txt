gbio_emulate(hmm)
gbio_add_test(hmm SOURCES pair_hmm_test.cpp FAMILIES hmm LIBRARIES gbio_simulate)
