find_package(hwy REQUIRED GLOBAL)

gbio_add_family(poa
  HOST
    batch.cpp consensus.cpp graph_builder.cpp graph_formats.cpp launch.cpp routine.cpp validate.cpp
    warnings.cpp
    cpu/aligner.cpp cpu/bundle.cpp cpu/fill.cpp cpu/graph.cpp cpu/ranking.cpp cpu/seeds.cpp
    cpu/skipper.cpp cpu/solver.cpp
    gpu/chunk.cpp gpu/job.cpp gpu/packing.cpp
  KERNELS consensus.cu
  WITHOUT_CUDA kernels_absent.cpp
  USES scores
  LIBRARIES hwy::hwy)
# Highway repeats only one file of a translation unit for each instruction set.
set_source_files_properties(cpu/seeds.cpp gpu/packing.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
