# What `auto` means in the command and in Python.
add_library(gbio_choice STATIC EXCLUDE_FROM_ALL chooser.cpp costs.cpp polish_cost.cpp)
target_link_libraries(gbio_choice PUBLIC gbio_settings)
# Only those who use it link with polishing.
set_source_files_properties(polish_cost.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
