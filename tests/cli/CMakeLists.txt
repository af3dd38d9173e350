if(NOT TARGET gbio_cli)
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB scripts CONFIGURE_DEPENDS *_test.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM stem)
  string(REPLACE "_test" "" name ${stem})
  add_test(NAME command_${name} COMMAND Python3::Interpreter -B ${script} --verbose)
  set_tests_properties(command_${name} PROPERTIES ENVIRONMENT GBIO=$<TARGET_FILE:gbio_cli>)
endforeach()
