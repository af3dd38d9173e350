// Reads as plain host arrays, for the tests and the benchmark of selection.
#pragma once

#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "gbio/seed_hits.hpp"
#include "host/io/lines.hpp"

namespace gbio::test {

template <class Row>
struct SeedBatch {
  std::vector<std::int64_t> offsets{0};
  std::vector<SeedRange<Row>> ranges;
  std::vector<std::int64_t> name_offsets{0};
  std::vector<char> names;

  std::int64_t reads() const { return std::ssize(offsets) - 1; }
  std::string name(std::int64_t read) const {
    return {names.begin() + name_offsets[read], names.begin() + name_offsets[read + 1]};
  }

  SeedBatch& add(const std::string& name, const std::vector<SeedRange<Row>>& own) {
    ranges.insert(ranges.end(), own.begin(), own.end());
    offsets.push_back(std::ssize(ranges));
    names.insert(names.end(), name.begin(), name.end());
    name_offsets.push_back(std::ssize(names));
    return *this;
  }
};

// Reads a table with a header and the columns name, begin, end, position and strand.
inline SeedBatch<std::uint32_t> load_seed_hits(const std::filesystem::path& path) {
  SeedBatch<std::uint32_t> batch;
  io::LineReader lines{io::Input{path}};
  lines.next();
  std::istringstream fields;
  std::string previous;
  while (const auto line = lines.next()) {
    fields.clear();
    fields.str(std::string{*line});
    std::string name;
    SeedRange<std::uint32_t> range;
    if (!(fields >> name >> range.begin >> range.end >> range.position >>
          range.reverse_complement)) {
      throw Error(path.string() + ": line " + std::to_string(lines.number()) + " is malformed");
    }
    if (name != previous) batch.add(name, {});
    batch.ranges.push_back(range);
    ++batch.offsets.back();
    previous = name;
  }
  return batch;
}

}  // namespace gbio::test
