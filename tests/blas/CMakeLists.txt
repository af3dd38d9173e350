gbio_emulate(blas)
gbio_add_test(blas SOURCES containers_test.cpp plan_test.cpp random_call.cpp routines_test.cpp
  CUDA_SOURCES cuda_test.cu FAMILIES blas)
gbio_watch(containers_test.cpp)
gbio_link_families(blas_test device graph)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME blas_misuse
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/misuse_test.py ${CMAKE_CXX_COMPILER})
