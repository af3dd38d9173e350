gbio_emulate(transpose)
gbio_add_test(transpose SOURCES transpose_test.cpp FAMILIES transpose)
