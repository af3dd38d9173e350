if(TARGET gbio_runtime_emulated)
  gbio_emulate(tuner)
endif()
gbio_add_test(tuning SOURCES store_test.cpp tuner_test.cpp FAMILIES tuner)
set_source_files_properties(store_test.cpp PROPERTIES
  COMPILE_DEFINITIONS GBIO_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
