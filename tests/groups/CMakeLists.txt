gbio_add_test(groups
  SOURCES groups_test.cpp
  FAMILIES groups
  LIBRARIES gbio_simulate
  SLOW *AtAnyDepth*)
