if(NOT TARGET gbio_io)
  return()
endif()

# Tests link the objects with emulated kernels too.
add_library(gbio_polish_objects OBJECT
  accurate_method.cpp aligned_reads.cpp alignments_form.cpp budget.cpp builder.cpp changes.cpp
  compose.cpp cutting.cpp edges.cpp fit.cpp forecast.cpp harm.cpp inputs.cpp load.cpp mapping.cpp
  order.cpp packed_bases.cpp part_text.cpp parts.cpp peers.cpp pipeline.cpp polish.cpp
  racon_method.cpp read_set.cpp reads_form.cpp round.cpp store.cpp warnings.cpp)
target_link_libraries(gbio_polish_objects PUBLIC gbio_io PRIVATE PkgConfig::htslib)

add_library(gbio_polish STATIC $<TARGET_OBJECTS:gbio_polish_objects>)
add_library(gbio::polish ALIAS gbio_polish)
target_link_libraries(gbio_polish PUBLIC gbio PRIVATE gbio_io)
