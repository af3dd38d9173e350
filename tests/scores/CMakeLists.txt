gbio_add_test(scores SOURCES score_matrix_test.cpp FAMILIES scores NO_EMULATOR)
