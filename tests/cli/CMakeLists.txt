if(NOT TARGET gbio_cli)
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)

function(gbio_add_command_test name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${ARGN} --verbose)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT GBIO=$<TARGET_FILE:gbio_cli>)
endfunction()

# ThreadSanitizer runs only the tests whose names say that they use several threads.
file(GLOB scripts CONFIGURE_DEPENDS *_test.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM stem)
  string(REPLACE "_test" "" name ${stem})
  file(STRINGS ${script} threaded REGEX "def test_.*(threads|chunks|many_files)")
  if(NOT gbio_sanitizer STREQUAL "thread")
    gbio_add_command_test(command_${name} ${script})
  elseif(threaded)
    gbio_add_command_test(command_${name} ${script} -k threads -k chunks -k many_files)
  endif()
endforeach()
