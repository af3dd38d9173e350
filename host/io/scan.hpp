// One pass over a file of sequences, on several threads if it is plain and regular.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "host/io/input.hpp"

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
  bool has_uracil = false;
  ScannedText bases, qualities;
};

// Whether the bases are RNA, to judge by the first of them.
bool starts_with_uracil(std::string_view bases);

// The memory that each thread of a scan may hold, unless a record is longer.
constexpr std::int64_t kScanBytesPerThread = 16 << 20;

// Visits the records in order, on the calling thread. `file` is null, or the plain, regular file
// that `input` reads. Takes `reference`, fails and warns as SequenceReader does.
std::optional<std::string> scan_sequences(Input input, const File* file,
                                          const std::string& reference,
                                          const std::function<void(const ScannedRecord&)>& visit);

}  // namespace gbio::io
