// One pass over a FASTA or FASTQ file, on several threads if it is plain and regular.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "host/io/file.hpp"

namespace gbio::io {

// Bases or qualities. Either the file has them in one piece at `offset`, or they are in `bytes`.
struct ScannedText {
  std::optional<std::int64_t> offset;
  std::string_view bytes;
};

struct ScannedRecord {
  std::string_view name;
  std::int64_t length = 0;
  bool has_qualities = false;  // As in racon, qualities that are all '!' are none.
  ScannedText bases, qualities;
};

// The memory that each thread of a scan may hold, unless a record is longer.
constexpr std::int64_t kScanBytesPerThread = 16 << 20;

// Visits the records in order, on the calling thread. `file` is the same as `path` if that is a
// regular file, and otherwise null. Fails as SequenceReader does, calling the input `name`.
void scan_sequences(const std::string& path, const std::string& name, const File* file, int threads,
                    const std::function<void(const ScannedRecord&)>& visit);

}  // namespace gbio::io
