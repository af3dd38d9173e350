gbio_add_test(runtime SOURCES context_test.cpp routine_test.cpp)
