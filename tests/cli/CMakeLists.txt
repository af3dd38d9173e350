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

if(gbio_sanitizer STREQUAL "thread")
  add_test(NAME command_threads COMMAND Python3::Interpreter -B -m unittest discover --verbose
    -s ${CMAKE_CURRENT_SOURCE_DIR} -p *_test.py -k threads -k chunks -k many_files)
  set_tests_properties(command_threads PROPERTIES ENVIRONMENT GBIO=$<TARGET_FILE:gbio_cli>)
endif()
