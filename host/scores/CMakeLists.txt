gbio_add_family(scores HOST built_in.cpp score_matrix.cpp)
