find_library(GBIO_EDLIB_LIBRARY edlib REQUIRED)

if(TARGET gbio_runtime_emulated)
  gbio_emulate(align)
endif()
gbio_add_test(align SOURCES edit_paths_test.cpp FAMILIES align
  LIBRARIES gbio_simulate ${GBIO_EDLIB_LIBRARY})
