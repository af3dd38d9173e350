gbio_emulate(primitives ${PROJECT_SOURCE_DIR}/host/primitives/standard.cpp)
gbio_add_test(primitives SOURCES primitives_test.cpp FAMILIES primitives)
