gbio_add_family(tuning HOST cache.cpp params.cpp)
