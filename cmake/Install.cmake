# Installation and packages. The component `gbio` is the product, and `benchmarks` its benchmarks.

# It rises with each release that changes the layout of a public type, so that a program built
# against an earlier one does not load this one.
set(gbio_abi 1)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME gbio)
add_custom_target(gbio_product)

set(exports ${PROJECT_BINARY_DIR}/exports.map)
set(write_exports ${PROJECT_SOURCE_DIR}/cmake/WriteExports.cmake)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS include/gbio/*.hpp)
add_custom_command(OUTPUT ${exports} DEPENDS ${write_exports} ${headers} COMMAND ${CMAKE_COMMAND}
  -D HEADERS=${PROJECT_SOURCE_DIR}/include/gbio -D OUTPUT=${exports} -P ${write_exports})
add_custom_target(gbio_exports DEPENDS ${exports})

# Installs `archive`, a static library, as the shared library that users know as gbio::<name>. With
# the CUDA runtime inside it, they need no toolkit. Further arguments are shared libraries it uses.
function(gbio_install_shared archive name)
  set(target ${archive}_shared)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(${target} SHARED ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${target} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,${archive}> PUBLIC ${ARGN})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},--as-needed)
  target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(${target} INTERFACE cxx_std_17)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${archive} EXPORT_NAME ${name} LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN
    VERSION ${PROJECT_VERSION} SOVERSION ${gbio_abi})
  add_dependencies(${target} gbio_exports)
  install(TARGETS ${target} EXPORT gbio)
  add_dependencies(gbio_product ${target})

  configure_file(cmake/${archive}.pc.in ${archive}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${archive}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# The pkg-config files name folders relative to themselves, so that an archive unpacks anywhere.
file(RELATIVE_PATH headers_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
gbio_install_shared(gbio gbio)
if(TARGET gbio_polish)
  gbio_install_shared(gbio_polish polish gbio_shared)
endif()
install(DIRECTORY include/gbio TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC PATTERN Doxyfile EXCLUDE)
if(TARGET gbio_cli)
  install(TARGETS gbio_cli)
  add_dependencies(gbio_product gbio_cli)
endif()

get_property(benchmarks GLOBAL PROPERTY GBIO_BENCHMARKS)
if(benchmarks)
  set_target_properties(${benchmarks} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${benchmarks} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/gbio COMPONENT benchmarks)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gbio)
install(EXPORT gbio NAMESPACE gbio:: FILE gbio-targets.cmake DESTINATION ${package_dir})
configure_package_config_file(cmake/gbio-config.cmake.in package/gbio-config.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(package/gbio-config-version.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_VENDOR "The gbio project")
  set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
  set(CPACK_PACKAGE_DESCRIPTION "Vector and matrix routines, and partial order alignment.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_GBIO_PACKAGE_NAME gbio)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  # The benchmarks link cuBLAS, which may come from no package.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CUDAToolkit_LIBRARY_DIR})
  # Packages that lack some GPUs say which they are for.
  if(GBIO_CUDA AND NOT gbio_has_all_architectures)
    string(REGEX REPLACE "-real|-virtual|-" "" gpus "sm${CMAKE_CUDA_ARCHITECTURES}")
    list(JOIN gpus . gpus)
    set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${gpus})
    set(CPACK_DEBIAN_PACKAGE_RELEASE 0${gpus})
  endif()
  include(CPack)
endif()
