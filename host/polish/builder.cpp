#include "host/polish/builder.hpp"

#include <charconv>
#include <limits>
#include <optional>

#include "host/io/error.hpp"
#include "host/polish/fit.hpp"

namespace gbio::detail::polish {
namespace {

using io::quote;

constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
// A node and a bucket of a hash table, and what the allocator adds to a long name.
constexpr std::int64_t kBytesPerName = 112;

constexpr std::string_view kOverlapIndex = "the index of the overlaps";

constexpr const char* kRenameReads =
    "give each read, and each mate, a name of its own, and map again";

bool has_both_mates(int traits) {
  return (traits & io::kFirstMate) != 0 && (traits & io::kSecondMate) != 0;
}

}  // namespace

template <class... Parts>
void JobBuilder::fail_at(const Overlap& overlap, const Parts&... parts) const {
  names_.fail(names_.overlaps, ": ", overlap_unit_, " ", overlap.position, ": ", parts...);
}

std::int32_t JobBuilder::target_named(std::string_view name) const {
  const auto found = targets_.find(name);
  return found != targets_.end() ? found->second : -1;
}

std::int32_t JobBuilder::find_target(std::string_view key) const {
  if (!numbered_) return target_named(key);
  std::int32_t number = 0;
  std::from_chars(key.data(), key.data() + key.size(), number);
  return number <= std::ssize(job_.targets) ? number - 1 : -1;
}

std::string JobBuilder::describe_read(std::int32_t read) const {
  const std::string key{named_[read].key};
  if (!names_.are_files) return concat("read ", std::stoll(key) - 1);
  return numbered_ ? "read number " + key : "read " + quote(key);
}

Sequence* JobBuilder::add_target(std::string_view name, const Sequence& text) {
  if (std::ssize(job_.targets) == kMost)
    names_.fail(names_.draft, " has over ", kMost, " sequences");
  job_.budget.take(std::int64_t{sizeof(Target)} + kBytesPerName + 2 * std::ssize(name),
                   "the index of the draft");
  const int window = job_.options.window_length;
  const std::int64_t first_window = job_.summary.windows.total;
  const std::int64_t windows = (std::int64_t{text.length} + window - 1) / window;
  job_.summary.windows.total += windows;
  job_.longest_target = std::max<std::int64_t>(job_.longest_target, text.length);
  // Alignments that bring their reads cannot even be counted without the targets.
  if (job_.budget.is_overdrawn() && !job_.has_oriented_reads) return nullptr;
  if (!name.empty() && !targets_.insert_or_assign(std::string{name}, job_.targets.size()).second) {
    findings_.repeated_targets.add(name);
  }
  return &job_.targets.emplace_back(Target{std::string{name}, {}, first_window, windows}).sequence;
}

void JobBuilder::begin_overlaps(Share share, bool numbered, std::string unit) {
  if (job_.targets.empty() && !job_.budget.is_overdrawn()) {
    names_.fail(names_.draft, " has no sequences to polish");
  }
  numbered_ = findings_.is_numbered = numbered;
  overlap_unit_ = std::move(unit);
  const std::int64_t windows = job_.summary.windows.total;
  job_.share = {windows * share.index / share.count, windows * (share.index + 1) / share.count};
  // A job that only counts may lack its targets, and so has no blocks.
  if (job_.budget.is_overdrawn()) return;
  job_.share = {job_.block_of(job_.share.begin).begin, job_.block_of(job_.share.end).begin};
}

void JobBuilder::count_overlap(const io::OverlapRecord& record) {
  const std::int64_t windows = unstored_.add(record, job_);
  const std::int64_t segments = job_.has_alignments ? windows : 0;
  job_.budget.take(kBytesPerOverlapEntry + segments * std::int64_t{sizeof(Segment)}, kOverlapIndex);
  last_unstored_read_ = record.read.name;
}

const Overlap* JobBuilder::add_overlap(const io::OverlapRecord& record, std::int64_t position) {
  longest_read_ = std::max<std::int64_t>(longest_read_, record.read.length);
  job_.overlapped_bases += std::max(record.target.end - record.target.begin, 0);
  job_.cigars_in_tags += (record.traits & io::kCigarInTag) != 0 ? 1 : 0;
  auto read = reads_.find(record.read.name);
  if (read == reads_.end() && record.read.name != last_unstored_read_) {
    job_.budget.take(std::int64_t{sizeof(NamedRead) + sizeof(Sequence)} + kBytesPerName +
                         std::ssize(record.read.name),
                     kOverlapIndex);
  }
  if (job_.budget.is_overdrawn()) {
    count_overlap(record);
    return nullptr;
  }
  if (read == reads_.end()) {
    if (std::ssize(named_) == kMost) names_.fail(names_.overlaps, " names over ", kMost, " reads");
    read = reads_.emplace(record.read.name, named_.size()).first;
    named_.push_back({read->first});
    job_.reads.emplace_back();
  }
  if (job_.overlaps.empty()) first_target_key_ = record.target.name;

  Overlap overlap{.read = read->second,
                  .target = find_target(record.target.name),
                  .read_length = record.read.length,
                  .read_begin = record.read.begin,
                  .read_end = record.read.end,
                  .target_length = record.target.length,
                  .target_begin = record.target.begin,
                  .target_end = record.target.end,
                  .position = position,
                  .first_segment = std::ssize(job_.segments),
                  .reverse = record.reverse,
                  .traits = record.traits};
  named_[overlap.read].traits |= record.traits;
  if (overlap.target < 0 && first_unknown_target_.empty() && (record.traits & io::kUnmapped) == 0) {
    first_unknown_target_ = record.target.name;
  }
  if (overlap.target >= 0 && overlap.target_end <= job_.targets[overlap.target].sequence.length &&
      job_.windows_needing(overlap).within(job_.share).size() > 0) {
    named_[overlap.read].needed = true;
    SegmentCutter cutter{overlap.target_begin, job_.options.window_length, segments_};
    for (const io::PairedRun run : record.runs) cutter.add(run);
    job_.segments.insert(job_.segments.end(), segments_.begin(), segments_.end());
    overlap.segments = static_cast<std::int32_t>(segments_.size());
  }
  job_.budget.take(kBytesPerOverlapEntry + overlap.segments * std::int64_t{sizeof(Segment)},
                   kOverlapIndex);
  return &job_.overlaps.emplace_back(overlap);
}

void JobBuilder::begin_reads() {
  if (!job_.overlaps.empty() || job_.budget.is_overdrawn()) return;
  names_.fail(names_.overlaps, " is empty: it has no overlap or mapped read");
}

Sequence* JobBuilder::add_read(std::string_view name, const Sequence& text) {
  if (job_.budget.is_overdrawn()) return nullptr;
  const std::int32_t length = text.length;
  const bool has_qualities = text.has_qualities;
  const std::int64_t number = ++job_.summary.reads.total;
  read_bases_ += length;

  const std::int32_t as_target = target_named(name);
  if (as_target >= 0) {
    const Sequence& target = job_.targets[as_target].sequence;
    if (target.length != length || target.has_qualities != has_qualities) {
      const auto with = [](bool qualities) { return qualities ? " with" : " without"; };
      names_.fail(quote(name), " has ", length, " bases", with(has_qualities), " qualities in ",
                  names_.reads, ", but ", target.length, with(target.has_qualities), " in ",
                  names_.draft, "; a read and a target of one name must be the same sequence");
    }
  }

  const auto found = numbered_ ? reads_.find(std::to_string(number)) : reads_.find(name);
  if (found == reads_.end()) return nullptr;
  NamedRead& read = named_[found->second];
  Sequence& sequence = job_.reads[found->second];
  if (read.copies > 0) findings_.repeated_reads.add(name);
  if (read.needed && !read.is_ambiguous && (read.copies > 0 || as_target >= 0)) {
    job_.store.flush();
    read.is_ambiguous =
        !have_same_bases(text, as_target >= 0 ? job_.targets[as_target].sequence : sequence);
  }
  read.copies += read.copies < kMost ? 1 : 0;
  read.as_target = as_target;
  if (as_target >= 0) {
    sequence = job_.targets[as_target].sequence;
    return nullptr;
  }
  sequence = {.length = length, .has_qualities = has_qualities, .has_uracil = text.has_uracil};
  return read.needed ? &sequence : nullptr;
}

void JobBuilder::drop_unknown() {
  PolishSummary::Overlaps& counts = job_.summary.overlaps;
  const std::string unknown_target = "target " + quote(first_unknown_target_);
  std::erase_if(job_.overlaps, [&](const Overlap& overlap) {
    const std::int32_t copies = named_[overlap.read].copies;
    const bool is_mapped = (overlap.traits & io::kUnmapped) == 0;
    if (copies == 0) {
      io::Tally& unknown = findings_.unknown_reads;
      if (is_mapped) unknown.add(unknown.count == 0 ? describe_read(overlap.read) : "");
      return ++counts.unknown_read > 0;
    }
    if (const auto length = job_.reads[overlap.read].length; length != overlap.read_length) {
      fail_at(overlap, describe_read(overlap.read), " has ", overlap.read_length,
              " bases here, but ", length, " in ", names_.reads,
              copies > 1 ? concat(", where its name is repeated and means the last of ", copies,
                                  " reads; ", kRenameReads)
              : has_both_mates(named_[overlap.read].traits)
                  ? concat("; both mates of a pair have that name, so ", kRenameReads)
                  : "; were the overlaps made from other reads?");
    }
    if (overlap.target < 0) {
      if (is_mapped) findings_.unknown_targets.add(unknown_target);
      return ++counts.unknown_target > 0;
    }
    const Target& target = job_.targets[overlap.target];
    if (overlap.target_length != 0 && overlap.target_length != target.sequence.length) {
      fail_at(overlap, "target ", quote(target.name), " has ", overlap.target_length,
              " bases here, but ", target.sequence.length, " in ", names_.draft,
              findings_.repeated_targets.count > 0
                  ? ", which has repeated names"
                  : "; were the overlaps made from another draft?");
    }
    job_.fates[overlap.read] |= kHasOverlap;
    return false;
  });
}

// Of consecutive overlaps of one read, racon holds one at a time. A longer one replaces it even if
// that is then dropped itself. For the accurate method, a secondary one never does.
void JobBuilder::filter() {
  PolishSummary::Overlaps& counts = job_.summary.overlaps;
  const auto same_read = [&](const Overlap& a, const Overlap& b) {
    const std::int32_t as_target = named_[a.read].as_target;
    return a.read == b.read || (as_target >= 0 && as_target == named_[b.read].as_target);
  };
  std::deque<Overlap>& overlaps = job_.overlaps;
  std::size_t kept = 0;
  bool holding = false;
  for (const Overlap next : overlaps) {
    if (holding && same_read(overlaps[kept - 1], next)) {
      ++counts.not_longest;
      const bool yields = job_.is_accurate() && (next.traits & io::kSecondary) != 0;
      if (yields || next.length() <= overlaps[kept - 1].length()) continue;
      --kept;
    }
    holding = false;
    if (std::min(next.read_span(), next.target_span()) < 0) check_intervals(next);
    if (named_[next.read].as_target == next.target) {
      ++counts.self;
    } else if (next.unevenness() > job_.options.error_threshold) {
      ++counts.uneven;
    } else {
      overlaps[kept++] = next;
      holding = !job_.options.fragment_correction;
    }
  }
  overlaps.resize(kept);
  counts.used = std::ssize(overlaps);
}

void JobBuilder::check_intervals(const Overlap& overlap) const {
  const auto check = [&](std::int32_t begin, std::int32_t end, std::int32_t length, auto what) {
    if (begin < 0 || begin > end || end > length) {
      fail_at(overlap, "the interval ", begin, "-", end, " is not within the ", length,
              " bases of ", what());
    }
    if (end - begin > kEditMaxLength) {
      fail_at(overlap, "the overlap has ", end - begin, " bases, and the limit is ",
              kEditMaxLength);
    }
  };
  const Target& target = job_.targets[overlap.target];
  check(overlap.read_begin, overlap.read_end, overlap.read_length,
        [&] { return describe_read(overlap.read); });
  check(overlap.target_begin, overlap.target_end, target.sequence.length,
        [&] { return "target " + quote(target.name) + " in " + names_.draft; });
}

void JobBuilder::fail_without_overlaps() const {
  const PolishSummary::Overlaps& counts = job_.summary.overlaps;
  const std::string start = concat(names_.overlaps, " has no usable overlap: ");
  if (counts.unknown_read + counts.unknown_target < counts.total) {
    names_.fail(start, "of ", counts.total, ", ", counts.uneven, " exceed the error threshold, ",
                counts.self, " join a sequence to itself, ", counts.not_longest,
                " are not their read's longest, and ", counts.unknown_read + counts.unknown_target,
                " name an unknown sequence");
  }
  // Every overlap names something unknown, so the first does.
  const bool read_known = named_.front().copies > 0;
  std::string hint;
  if (names_.reads == names_.draft) {
    hint = ", which is named twice, as both the reads and the draft";
  } else if (!numbered_ && !read_known && target_named(named_.front().key) >= 0) {
    hint = " but in " + names_.draft + "; are the reads and the draft swapped, here or in mapping?";
  } else if (!read_known && (named_.front().traits & (io::kFirstMate | io::kSecondMate)) != 0) {
    hint = concat("; mappers drop /1 and /2 from the names of mates, so ", kRenameReads);
  }
  names_.fail(start, read_known ? "target " + quote(first_target_key_) : describe_read(0),
              " is not in ", read_known ? names_.draft : names_.reads, hint);
}

void JobBuilder::refuse_ambiguous_reads() const {
  std::int64_t count = 0;
  std::int32_t first = 0;
  for (auto read = static_cast<std::int32_t>(named_.size()); read-- > 0;) {
    const bool is_ambiguous = named_[read].is_ambiguous || has_both_mates(named_[read].traits);
    if (!is_ambiguous || (job_.fates[read] & kOverlapUsed) == 0) continue;
    ++count;
    first = read;
  }
  if (count == 0) return;
  const NamedRead& read = named_[first];
  if (read.is_ambiguous && read.as_target >= 0) {
    names_.fail(describe_read(first), " in ", names_.reads, " has other bases than the last ",
                quote(job_.targets[read.as_target].name), " in ", names_.draft,
                "; a read and a target of one name must be the same sequence");
  }
  names_.fail(read.is_ambiguous ? names_.reads + " has different reads under the repeated name "
                                : names_.overlaps + " has both mates of a pair under the name ",
              quote(read.key), " (", count, count == 1 ? " name" : " names",
              " in all), so overlaps would use the wrong bases; ", kRenameReads);
}

// If their lengths differ, those tell which one an overlap means.
void JobBuilder::refuse_ambiguous_targets() const {
  if (findings_.repeated_targets.count == 0 || numbered_) return;
  for (const Target& target : job_.targets) {
    if (target.name.empty()) continue;
    const Target& last = job_.targets[target_named(target.name)];
    if (last.overlaps > 0 && last.sequence.length == target.sequence.length &&
        !have_same_bases(last.sequence, target.sequence)) {
      names_.fail(names_.draft, " has different contigs of one length under the repeated name ",
                  quote(target.name), "; give each a name of its own, and map again");
    }
  }
}

// A file has its overlaps in both directions or in one, so a few of them tell which.
void JobBuilder::look_at_overlaps_between_targets() {
  constexpr std::size_t kSample = 16;
  std::vector<std::pair<std::int32_t, std::int32_t>> mirrors;
  bool has_mirror = false;
  for (const Overlap& overlap : job_.overlaps) {
    const std::int32_t source = named_[overlap.read].as_target;
    if (source < 0) continue;
    ++findings_.overlaps_between_targets;
    has_mirror = has_mirror || std::ranges::count(mirrors, std::pair{source, overlap.target}) > 0;
    if (mirrors.size() < kSample) mirrors.emplace_back(overlap.target, source);
  }
  findings_.lacks_mirrored_overlaps = !mirrors.empty() && !has_mirror;
}

void JobBuilder::finish() {
  if (job_.budget.is_overdrawn()) {
    std::erase_if(job_.overlaps, [](const Overlap& overlap) { return overlap.target < 0; });
    job_.unstored_bytes = unstored_.deepest_bytes(job_);
    return;
  }
  PolishSummary& summary = job_.summary;
  if (summary.reads.total == 0) names_.fail(names_.reads, " has no reads");
  job_.store.flush();
  summary.spooled_bytes = job_.store.spooled_bytes();
  summary.overlaps.total = std::ssize(job_.overlaps);
  job_.fates.resize(job_.reads.size());
  drop_unknown();
  filter();
  if (job_.overlaps.empty()) fail_without_overlaps();
  for (const Overlap& overlap : job_.overlaps) {
    check_intervals(overlap);
    ++job_.targets[overlap.target].overlaps;
    const bool is_new = (job_.fates[overlap.read] & kOverlapUsed) == 0;
    findings_.count(overlap, job_.reads[overlap.read], is_new, job_.targets[overlap.target]);
    job_.fates[overlap.read] |= kOverlapUsed;
  }
  job_.trim = job_.trims_reads(summary.reads.total, read_bases_);

  refuse_ambiguous_reads();
  refuse_ambiguous_targets();
  const Misfits misfits = find_misfits(job_);
  if (misfits.have_most_overlaps) {
    names_.fail("the reads do not resemble ", quote(misfits.targets.first), " in ", names_.draft,
                " where ", names_.overlaps,
                " puts them; were the overlaps made against another draft, or from other "
                "reads? Map these reads to this draft");
  }
  findings_.misfits = misfits.targets;
  look_at_overlaps_between_targets();
  warn_of_input(job_, findings_);
}

}  // namespace gbio::detail::polish
