gbio_add_family(tuning HOST files.cpp params.cpp record.cpp store.cpp tuning.cpp)

# The built-in tables are exported records, compiled in as one string.
file(GLOB tables CONFIGURE_DEPENDS tables/*.tuning)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
set(records "")
foreach(table IN LISTS tables)
  file(READ ${table} text)
  string(APPEND records "${text}\n")
endforeach()
file(CONFIGURE OUTPUT built_in_tables.inc CONTENT "R\"gbio(@records@)gbio\"\n" @ONLY)
set_source_files_properties(tuning.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
