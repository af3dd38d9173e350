// device="auto". One chooser serves the whole process, since CUDA starts only once.
#pragma once

#include "host/choice/chooser.hpp"

namespace gbio::python {

// Both need the GIL. The second lets go of it while CUDA starts, and gives a Python warning if a
// GPU had to be passed over.
void prepare_device(const detail::JobCost& cost, int threads);
Device choose_device(const detail::JobCost& cost, int threads);

}  // namespace gbio::python
