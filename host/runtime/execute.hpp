// Enqueueing a plan.
#pragma once

#include "gbio/plan.hpp"

namespace gbio::detail {

// The stream's device must be current.
void execute(const Plan& plan, Stream stream);

}  // namespace gbio::detail
