/// @file
/// Internal: the name under which release 0.1.0 has `gbio/detail/blas_routine.hpp`.
#pragma once

#include "gbio/detail/blas_routine.hpp"
