# A family is a group of routines: one folder in host/ and one in kernels/. Its host code is
# compiled once and linked both with the real kernels and, in tests, with the emulated ones.

# Adds every folder below `parent` that has a CMakeLists.txt.
function(gbio_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# gbio_add_family(<name>
#   HOST <file>...          host code, the same in every build
#   KERNELS <file>...       .cu files in kernels/<name>/ that the warp emulator can run too
#   CUDA_ONLY <file>...     .cu or .cpp files that need the toolkit; the emulator leaves them out
#   WITHOUT_CUDA <file>...  what replaces KERNELS and CUDA_ONLY in a build without the toolkit
#   USES <family>...        the families whose routines or plan steps it calls
#   LIBRARIES <target>...)
#
# Defines the object libraries gbio_<name>_host and gbio_<name>_device, and adds them to gbio.
function(gbio_add_family name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HOST;KERNELS;CUDA_ONLY;WITHOUT_CUDA;USES;LIBRARIES")
  list(TRANSFORM arg_KERNELS PREPEND ${PROJECT_SOURCE_DIR}/kernels/${name}/)
  set_property(GLOBAL APPEND PROPERTY GBIO_KERNELS ${arg_KERNELS})

  if(arg_HOST)
    add_library(gbio_${name}_host OBJECT ${arg_HOST})
    target_link_libraries(gbio_${name}_host PUBLIC gbio_settings ${arg_LIBRARIES})
    target_sources(gbio PRIVATE $<TARGET_OBJECTS:gbio_${name}_host>)
    # Highway marks its NEON code as using this extension, and GCC then refuses to inline it into
    # implicit constructors. gbio uses none of the extension's instructions.
    if("hwy::hwy" IN_LIST arg_LIBRARIES AND CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64"
       AND NOT CMAKE_CXX_FLAGS MATCHES "-march|-mcpu")
      target_compile_options(gbio_${name}_host PRIVATE -march=armv8-a+crypto)
    endif()
  else()
    add_library(gbio_${name}_host INTERFACE)
  endif()
  set_target_properties(gbio_${name}_host PROPERTIES
    GBIO_KERNELS "${arg_KERNELS}" GBIO_USES "${arg_USES}")
  target_link_libraries(gbio PRIVATE Threads::Threads ${arg_LIBRARIES})

  if(GBIO_CUDA)
    set(device_sources ${arg_KERNELS} ${arg_CUDA_ONLY})
    set(device_libraries CUDA::cudart_static)
  else()
    set(device_sources ${arg_WITHOUT_CUDA})
  endif()
  if(device_sources)
    add_library(gbio_${name}_device OBJECT ${device_sources})
    target_link_libraries(gbio_${name}_device PUBLIC gbio_settings ${device_libraries})
    target_sources(gbio PRIVATE $<TARGET_OBJECTS:gbio_${name}_device>)
    target_link_libraries(gbio PRIVATE ${device_libraries})
  endif()
endfunction()

# Links `target` with the runtime, the named families and those that they use, which builds faster
# than all of gbio. `flavour` is `device` for the real kernels or `emulated`.
function(gbio_link_families target flavour)
  set(waiting runtime tuning ${ARGN})
  set(linked)
  while(waiting)
    list(POP_FRONT waiting family)
    if(NOT family IN_LIST linked)
      list(APPEND linked ${family})
      get_target_property(uses gbio_${family}_host GBIO_USES)
      list(APPEND waiting ${uses})
      target_link_libraries(${target} PRIVATE
        gbio_${family}_host $<TARGET_NAME_IF_EXISTS:gbio_${family}_${flavour}>)
    endif()
  endwhile()
endfunction()
