// Filling a job from files or from the caller's memory.
#pragma once

#include "host/polish/job.hpp"

namespace gbio::detail::polish {

// `files.reads`, and then `files.more_reads`.
std::vector<std::string> read_paths(const PolishFiles& files);
// With the files of each folder of reads in its place.
PolishFiles expand_folders(PolishFiles files, std::vector<std::string>& warnings);
// What messages call each of the files.
PolishFiles display_names(PolishFiles files);
// Throws FileError if one input would have to serve twice.
void check_distinct(const PolishFiles& files);

// These stop short once the budget is overdrawn, and leave the refusal to `require_working_memory`.
// Messages call each of `paths` by its entry in `names`.
void load_files(Job& job, const PolishFiles& paths, const PolishFiles& names, Share share,
                int threads);
void load_data(Job& job, const PolishData& data);

}  // namespace gbio::detail::polish
