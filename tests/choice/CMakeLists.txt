gbio_add_test(choice SOURCES chooser_test.cpp LIBRARIES gbio_choice)
