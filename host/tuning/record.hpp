// The text form of a record: one line of nine fields with tabs between them.
//
//   gbio-tuning-1, device, compute capability, multiprocessors, driver version, key, parameters,
//   nanoseconds, checksum of all that precedes its tab
//
// A file of the user cache holds one line; an export or a built-in table holds many.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/tuning.hpp"

namespace gbio::detail {

constexpr std::size_t kMaxRecordBytes = 4096;

// FNV-1a of 64 bits, as 16 hexadecimal digits.
std::string hash_of(std::string_view text);

// Equal for two records of which one replaces the other.
std::string identity_of(const TuningRecord& record);

// With its line end. Throws InvalidArgument if the line could not be read back as this record.
std::string format_record(const TuningRecord& record);

struct ParsedRecords {
  std::vector<TuningRecord> records;
  std::vector<std::string> faults;  // As in "line 3: the checksum is wrong".
};

// Takes any bytes. Blank lines, lines that start with #, any line end and a byte order mark are
// allowed.
ParsedRecords parse_records(std::string_view text);

}  // namespace gbio::detail
