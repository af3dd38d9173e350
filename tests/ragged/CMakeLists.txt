gbio_emulate(ragged)
gbio_add_test(ragged SOURCES ragged_test.cpp FAMILIES ragged)
