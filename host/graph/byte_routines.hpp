// Copy and memset as routines, so that they enter a graph like any other.
#pragma once

#include <cstddef>
#include <memory>

#include "gbio/routine.hpp"

namespace gbio::detail {

std::shared_ptr<const Routine> copy_routine(void* to, const void* from, std::size_t bytes);
std::shared_ptr<const Routine> memset_routine(void* to, unsigned char value, std::size_t bytes);

}  // namespace gbio::detail
