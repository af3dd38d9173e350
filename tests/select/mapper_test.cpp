// The example mapper against searches that look at every position of the reference.
#include "docs/examples/mapper.hpp"

#include <edlib.h>

#include <set>
#include <unordered_map>

#include "host/io/sequences.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

std::vector<mapper::Sequence> load(const std::string& path) {
  std::vector<mapper::Sequence> sequences;
  io::SequenceReader reader{path};
  for (io::Record record; reader.next(record);) sequences.push_back({record.name, record.bases});
  return sequences;
}

std::string on_strand(const std::string& bases, bool reverse) {
  if (!reverse) return bases;
  std::string other(bases.rbegin(), bases.rend());
  for (char& base : other) base = "TGCA"[std::string_view{"ACGT"}.find(base)];
  return other;
}

// The least distance, or -1 if it is above `most`, and every end that has it.
std::pair<int, std::set<std::int64_t>> search(std::string_view read, std::string_view text,
                                              EdlibAlignMode mode, int most) {
  const EdlibAlignResult result =
      edlibAlign(read.data(), read.size(), text.data(), text.size(),
                 edlibNewAlignConfig(most, mode, EDLIB_TASK_DISTANCE, nullptr, 0));
  std::pair<int, std::set<std::int64_t>> found{result.editDistance, {}};
  for (int i = 0; i < result.numLocations; ++i) found.second.insert(result.endLocations[i] + 1);
  edlibFreeAlignResult(result);
  return found;
}

// For each read and strand, at 2 * read + strand, where it occurs exactly.
std::vector<std::set<std::int64_t>> exact_occurrences(const std::vector<mapper::Sequence>& reads,
                                                      std::string_view text) {
  std::vector<std::string> strands;
  for (const auto& read : reads) {
    for (const bool reverse : {false, true}) strands.push_back(on_strand(read.bases, reverse));
  }
  std::unordered_multimap<std::string_view, std::size_t> wanted;
  for (std::size_t i = 0; i < strands.size(); ++i) wanted.emplace(strands[i], i);
  std::vector<std::set<std::int64_t>> found(strands.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto [match, end] = wanted.equal_range(text.substr(at, strands.front().size()));
    for (; match != end; ++match) found[match->second].insert(at);
  }
  return found;
}

using Mapper = BackendTest;
GBIO_TEST_ON_ALL_BACKENDS(Mapper);

TEST_P(Mapper, FindsWhatABruteForceSearchFinds) {
  if (is_emulated()) GTEST_SKIP() << "too large for the emulator";
  const auto folder = find_data("select");
  if (!folder) return;
  const auto reference = load(*folder / "reference.fa.gz");
  const auto reads = load(*folder / "reads.fa.gz");
  const std::string_view text = reference.front().bases;
  const auto mappings = mapper::map_reads(ctx(), mapper::Index{reference}, reads);
  const auto exact = exact_occurrences(reads, text);

  int exact_reads = 0;
  int inexact_reads = 0;
  int mapped_reads = 0;
  for (std::size_t i = 0; i < reads.size(); ++i) {
    SCOPED_TRACE(reads[i].name);
    const mapper::Mapping& mapping = mappings[i];
    const std::string bases = on_strand(reads[i].bases, mapping.reverse);
    if (mapping.found()) {
      ++mapped_reads;
      const auto interval = text.substr(mapping.begin, mapping.end - mapping.begin);
      ASSERT_EQ(search(bases, interval, EDLIB_MODE_NW, -1).first, mapping.edits);
    }
    if (!exact[2 * i].empty() || !exact[2 * i + 1].empty()) {
      ++exact_reads;
      EXPECT_EQ(exact[2 * i + mapping.reverse].count(mapping.begin), 1U);
    } else if (inexact_reads++ % 100 == 0) {
      // A full search takes too long to do for every read.
      const auto [edits, ends] = search(bases, text, EDLIB_MODE_HW, mapper::kMaxEdits);
      EXPECT_EQ(edits, mapping.found() ? mapping.edits : -1);
      EXPECT_EQ(ends.count(mapping.end), mapping.found() ? 1U : 0U);
      EXPECT_EQ(search(on_strand(bases, true), text, EDLIB_MODE_HW, mapping.edits - 1).first, -1);
    }
  }
  // The data's own alignments have 12,852 reads without edits, and 18,399 with at most two.
  EXPECT_GE(exact_reads, 12852);
  EXPECT_GE(mapped_reads, 18399);
}

}  // namespace
}  // namespace gbio::test
