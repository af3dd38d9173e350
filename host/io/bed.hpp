// Reading the regions of a BED file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gbio::io {

struct BedRegion {
  std::string contig;
  std::int64_t begin, end;  // From 0, and without the end. It is never empty.
  std::string name;         // Empty if the line has none.
  std::int64_t line;
};

// Columns are separated by tabs, or in a line without any by spaces. Comments, `track` and
// `browser` lines and a first line of column names are passed over. Throws FileError naming the
// file and line.
std::vector<BedRegion> read_bed(const std::string& path);

}  // namespace gbio::io
