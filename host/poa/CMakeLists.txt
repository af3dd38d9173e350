find_package(hwy REQUIRED GLOBAL)

gbio_add_family(poa
  HOST
    consensus.cpp graph_builder.cpp graph_formats.cpp validate.cpp
    cpu/aligner.cpp cpu/bundle.cpp cpu/fill.cpp cpu/graph.cpp cpu/ranking.cpp cpu/solver.cpp
  LIBRARIES hwy::hwy)
