// The working copy of a batch's reads, which are turned in place as their strands become known.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/groups.hpp"
#include "host/groups/seeds.hpp"
#include "host/rescore/locus.hpp"

namespace gbio::detail::groups {

struct Read {
  std::int64_t index;  // In its group.
  TextRange text;
  bool given_reversed;
  bool is_turned = false;  // Whether the text is the reverse complement of what was given.
  std::vector<Seed> seeds = {};

  // Whether it was sequenced from the other strand than that of its text.
  bool is_reverse() const { return given_reversed != is_turned; }
};

// Some reads of one group.
using Members = std::vector<Read*>;

struct Group {
  std::vector<Read> reads;
  Sampling sampling;
  bool is_rna = false;
};

class Reads {
 public:
  // Copies the groups in upper case and without gaps, and unless they are proteins with T for U and
  // with seeds. Messages count the groups from `first_group`.
  Reads(Span<const ReadGroup> groups, std::int64_t first_group, bool are_proteins, int threads);

  Group& group(std::int64_t index) { return groups_[index]; }
  rescore::ReadText text() const { return {{bases_.get(), size_}, {qualities_.get(), size_}}; }
  std::string_view bases(const Read& read) const { return part_of(bases_.get(), read); }
  std::string_view qualities(const Read& read) const { return part_of(qualities_.get(), read); }

  // Replaces a read by its reverse complement.
  void turn(Read& read, Sampling sampling);

 private:
  static std::string_view part_of(const char* text, const Read& read) {
    return {text + read.text.offset, static_cast<std::size_t>(read.text.length)};
  }

  std::int64_t size_ = 0;
  std::unique_ptr<char[]> bases_, qualities_;
  std::vector<Group> groups_;
};

// The value of which `share` of all are lower. There must be some.
template <class T>
T quantile(std::vector<T> values, double share) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * std::ssize(values));
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace gbio::detail::groups
