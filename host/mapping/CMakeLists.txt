if(NOT TARGET gbio_io)
  return()
endif()

add_library(gbio_mapping STATIC blocks.cpp job.cpp)
target_link_libraries(gbio_mapping PUBLIC gbio gbio_io)
