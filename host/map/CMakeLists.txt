gbio_add_family(map
  HOST
    anchors.cpp chains.cpp gpu_job.cpp index.cpp mapper.cpp mappings.cpp minimizers.cpp options.cpp
    reference.cpp steps.cpp cpu/active_tree.cpp cpu/chainer.cpp cpu/read_mapper.cpp cpu/sketch.cpp
  KERNELS chain.cu seeding.cu sort.cu
  WITHOUT_CUDA kernels_absent.cpp
  USES primitives)
