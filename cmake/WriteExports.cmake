# cmake -D HEADERS=<folder> -D OUTPUT=<file> -P WriteExports.cmake
#
# Writes the version script of the shared libraries. They export gbio's public names, and those
# classes and functions directly in gbio::detail that a header declares. All else is hidden,
# including CUB, the CUDA runtime and Highway.

# A mangled name gives each part's length first. These match any part but `6detail`.
set(parts "[1-57-9a-z]" "6[A-Za-ce-z]" "6d[a-df-z]")

file(GLOB_RECURSE headers ${HEADERS}/*.hpp)
foreach(header IN LISTS headers)
  # Members are indented, and a class without a body is opaque.
  file(STRINGS ${header} declarations REGEX "^[^ /#]")
  string(REGEX REPLACE "[][]" "" declarations "${declarations}")
  foreach(declaration IN LISTS declarations)
    if(declaration MATCHES "^(class|struct) ([A-Za-z0-9]+) ")
      string(LENGTH ${CMAKE_MATCH_2} length)
      list(APPEND parts 6detail${length}${CMAKE_MATCH_2})
    elseif(declaration MATCHES "^[^(]* ([a-z_0-9]+)\\(")
      # The last letter tells a function from a namespace of the same name.
      string(LENGTH ${CMAKE_MATCH_1} length)
      list(APPEND parts 6detail${length}${CMAKE_MATCH_1}[BEI])
    endif()
  endforeach()
endforeach()
list(REMOVE_DUPLICATES parts)

set(script "{\n  global:\n")
foreach(part IN LISTS parts)
  # Functions and data, const members, virtual tables and type information, and local statics.
  foreach(kind IN ITEMS N NK T[VIS]N ZN GVZN)
    string(APPEND script "    _Z${kind}4gbio${part}*;\n")
  endforeach()
endforeach()
file(WRITE ${OUTPUT} "${script}  local: *;\n};\n")
