// Filling a job from files or from the caller's memory.
#pragma once

#include "host/polish/job.hpp"

namespace gbio::detail::polish {

// Messages call each of `paths` by its entry in `names`.
void load_files(Job& job, const PolishFiles& paths, const PolishFiles& names, Share share,
                int threads);
void load_data(Job& job, const PolishData& data);

}  // namespace gbio::detail::polish
