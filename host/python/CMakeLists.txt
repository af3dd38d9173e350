if(NOT GBIO_BUILD_PYTHON)
  return()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(gbio_python NB_SUPPRESS_WARNINGS NOMINSIZE
  align.cpp arrays.cpp automatic.cpp factor.cpp groups.cpp lists.cpp map.cpp module.cpp poa.cpp
  poa_results.cpp polish.cpp ragged.cpp)
target_link_libraries(gbio_python PRIVATE gbio_choice gbio_mapping gbio_polish gbio_settings)
target_compile_definitions(gbio_python PRIVATE GBIO_VERSION="${PROJECT_VERSION}")
# PyTorch and CuPy bring CUDA runtimes of their own, which must not mix with the one in here.
target_link_options(gbio_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(gbio_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/gbio)
install(TARGETS gbio_python DESTINATION gbio COMPONENT python EXCLUDE_FROM_ALL)

# With these, the build folder's python/ can be imported as it is.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} gbio/*.py gbio/*.pyi gbio/py.typed)
foreach(source IN LISTS sources)
  configure_file(${source} ${PROJECT_BINARY_DIR}/python/${source} COPYONLY)
endforeach()
