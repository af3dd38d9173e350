// Records on disk. There are no locks, which break on cluster file systems: each key has a file of
// its own, which appears by a rename.
#pragma once

#include <cstddef>
#include <filesystem>

#include "host/tuning/record.hpp"

namespace gbio::detail {

// These never throw for what they find: faults name their file. A missing cache is an empty one.
ParsedRecords read_user_cache(const std::filesystem::path& directory);
ParsedRecords read_tuning_path(const std::filesystem::path& file_or_directory);

// These throw Error.
void write_to_user_cache(const std::filesystem::path& directory, const TuningRecord& record);
// Removes records and what killed writers left, and no other file. Returns the number of records.
std::size_t clear_user_cache(const std::filesystem::path& directory);

}  // namespace gbio::detail
