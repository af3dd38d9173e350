#include "host/groups/reads.hpp"

#include <span>

#include "host/io/bases.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::groups {
namespace {

// For a read that has none.
constexpr char kUsualQuality = '!' + 15;

// The loops over bytes have no early exits, so that they vectorise.
bool holds_any(std::span<const char> text, const auto& is_wanted) {
  unsigned char found = 0;
  for (const char byte : text) found |= is_wanted(byte) ? 1 : 0;
  return found != 0;
}

void check_read(const GroupRead& read, std::int64_t group, std::int64_t index) {
  const auto refuse_read = [&](const auto&... problem) {
    refuse("group_consensus", "group ", group, ", read ", index, " ", problem...);
  };
  if (std::ssize(read.bases) > kPoaMaxLength) refuse_read("has over ", kPoaMaxLength, " bases");
  if (!read.qualities.empty() && read.qualities.size() != read.bases.size()) {
    refuse_read("has ", read.bases.size(), " bases but ", read.qualities.size(), " qualities");
  }
  if (holds_any(read.qualities, [](char byte) { return byte < '!' || byte > '~'; })) {
    refuse_read("has a quality outside '!' to '~'");
  }
}

// Leaves out the gaps of a row from an alignment, and returns the length. Beside qualities, a dot
// is an unknown base of an old sequencer.
std::int64_t copy_bases(const GroupRead& read, char* to) {
  const auto is_gap = [](char letter) { return letter == '-' || letter == '.'; };
  char* const end = std::ranges::copy(read.bases, to).out;
  const bool has_gaps = read.qualities.empty() && holds_any(read.bases, is_gap);
  return (has_gaps ? std::remove_if(to, end, is_gap) : end) - to;
}

void copy_qualities(const GroupRead& read, char* to) {
  if (read.qualities.empty()) std::fill_n(to, read.bases.size(), kUsualQuality);
  // A base of quality 0 would weigh nothing in the graph.
  std::ranges::transform(read.qualities, to, [](char quality) {
    return static_cast<char>(std::max<unsigned char>(quality, '!' + 1));
  });
}

// Returns whether the bases were RNA.
bool to_dna(std::span<char> bases) {
  if (!holds_any(bases, [](char base) { return base == 'U'; })) return false;
  const bool has_t = holds_any(bases, [](char base) { return base == 'T'; });
  std::ranges::replace(bases, 'U', 'T');
  return !has_t;
}

}  // namespace

Reads::Reads(Span<const ReadGroup> groups, std::int64_t first_group, bool are_proteins, int threads)
    : groups_(groups.size()) {
  std::vector<std::int64_t> starts;
  for (const ReadGroup& group : groups) {
    starts.push_back(size_);
    for (const GroupRead& read : group) size_ += std::ssize(read.bases);
  }
  bases_ = std::make_unique_for_overwrite<char[]>(size_);
  qualities_ = std::make_unique_for_overwrite<char[]>(size_);
  parallel_for(threads, groups.size(), [&](int, std::int64_t index) {
    Group& group = groups_[index];
    const std::int64_t begin = starts[index];
    std::int64_t end = begin;
    std::vector<std::int64_t> lengths;
    group.reads.reserve(groups[index].size());
    for (const GroupRead& read : groups[index]) {
      check_read(read, first_group + index, std::ssize(group.reads));
      const std::int64_t length = lengths.emplace_back(copy_bases(read, bases_.get() + end));
      group.reads.push_back({std::ssize(group.reads), {end, length}, read.reversed});
      copy_qualities(read, qualities_.get() + end);
      end += std::ssize(read.bases);
    }
    const std::span all{bases_.get() + begin, bases_.get() + end};
    io::to_upper_case(all);
    if (are_proteins || all.empty()) return;
    group.is_rna = to_dna(all);
    group.sampling = Sampling::for_length(quantile(std::move(lengths), 0.5));
    for (Read& read : group.reads) read.seeds = seeds_of(bases(read), group.sampling);
  });
}

void Reads::turn(Read& read, Sampling sampling) {
  const auto [offset, length] = read.text;
  io::reverse_complement_iupac({bases_.get() + offset, static_cast<std::size_t>(length)});
  io::reverse({qualities_.get() + offset, static_cast<std::size_t>(length)});
  reverse_seeds(read.seeds, length, sampling);
  read.is_turned = !read.is_turned;
}

}  // namespace gbio::detail::groups
