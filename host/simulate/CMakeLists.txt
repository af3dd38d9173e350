if(NOT TARGET gbio_io)
  return()
endif()

add_library(gbio_simulate STATIC genome.cpp groups.cpp noise.cpp repeats.cpp windows.cpp)
target_link_libraries(gbio_simulate PUBLIC gbio_io)
