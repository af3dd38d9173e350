#include "host/polish/builder.hpp"

#include <charconv>
#include <limits>
#include <optional>

#include "host/io/error.hpp"

namespace gbio::detail::polish {
namespace {

using io::quote;

constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
// A node and a bucket of a hash table, and what the allocator adds to a long name.
constexpr std::int64_t kBytesPerName = 112;
// A part's list, and the list from which parts are made.
constexpr std::int64_t kBytesPerListedOverlap = 40;
// racon takes reads of up to this mean length for accurate ones, and does not trim.
constexpr double kShortReadLength = 1000;

std::int32_t length_of(const Overlap& overlap) {
  return std::max(overlap.read_span(), overlap.target_span());
}

}  // namespace

template <class... Parts>
void JobBuilder::fail(const Parts&... parts) const {
  if (names_.are_files) throw FileError(concat(parts...));
  refuse("polish", parts...);
}

template <class... Parts>
void JobBuilder::fail_at(const Overlap& overlap, const Parts&... parts) const {
  fail(names_.overlaps, ": ", names_.overlap_unit, " ", overlap.position, ": ", parts...);
}

void JobBuilder::check_length(const std::string& input, std::string_view name,
                              std::int64_t length) const {
  if (length <= kMost) return;
  fail(input, ": ", quote(name), " has ", length, " bases, and the limit is ", kMost);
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

Sequence* JobBuilder::add_target(std::string_view name, std::int64_t length, bool has_qualities) {
  check_length(names_.draft, name, length);
  if (std::ssize(job_.targets) == kMost) fail(names_.draft, " has over ", kMost, " sequences");
  job_.budget.take(std::int64_t{sizeof(Target)} + kBytesPerName + 2 * std::ssize(name),
                   "the index of the draft");
  if (!name.empty() && !targets_.insert_or_assign(std::string{name}, job_.targets.size()).second) {
    if (repeated_targets_.count++ == 0) repeated_targets_.example = name;
  }
  const int window = job_.options.window_length;
  Target& target = job_.targets.emplace_back(Target{
      .name = std::string{name},
      .sequence = {.length = static_cast<std::int32_t>(length), .has_qualities = has_qualities},
      .first_window = job_.summary.windows.total,
      .windows = (length + window - 1) / window});
  job_.summary.windows.total += target.windows;
  job_.longest_target = std::max(job_.longest_target, length);
  return &target.sequence;
}

void JobBuilder::begin_overlaps(Share share, bool numbered, std::string unit) {
  if (job_.targets.empty()) fail(names_.draft, " has no sequences to polish");
  numbered_ = numbered;
  names_.overlap_unit = std::move(unit);
  const std::int64_t windows = job_.summary.windows.total;
  job_.share = {windows * share.index / share.count, windows * (share.index + 1) / share.count};
}

void JobBuilder::add_overlap(const io::OverlapRecord& record, std::int64_t position) {
  constexpr std::string_view kPurpose = "the index of the overlaps";
  auto read = reads_.find(record.read.name);
  if (read == reads_.end()) {
    if (std::ssize(named_) == kMost) fail(names_.overlaps, " names over ", kMost, " reads");
    job_.budget.take(std::int64_t{sizeof(NamedRead) + sizeof(Sequence)} + kBytesPerName +
                         std::ssize(record.read.name),
                     kPurpose);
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
                  .reverse = record.reverse};
  if (overlap.target >= 0 && overlap.target_end <= job_.targets[overlap.target].sequence.length &&
      job_.windows_of(overlap).within(job_.share).size() > 0) {
    named_[overlap.read].needed = true;
    SegmentCutter cutter{overlap.target_begin, job_.options.window_length, segments_};
    for (const io::PairedRun run : record.runs) cutter.add(run);
    job_.segments.insert(job_.segments.end(), segments_.begin(), segments_.end());
    overlap.segments = static_cast<std::int32_t>(segments_.size());
  }
  job_.budget.take(std::int64_t{sizeof(Overlap)} + kBytesPerListedOverlap +
                       overlap.segments * std::int64_t{sizeof(Segment)},
                   kPurpose);
  job_.overlaps.push_back(overlap);
}

void JobBuilder::begin_reads() {
  if (job_.overlaps.empty()) fail(names_.overlaps, " is empty: it has no overlap or mapped read");
}

Sequence* JobBuilder::add_read(std::string_view name, std::int64_t length, bool has_qualities) {
  check_length(names_.reads, name, length);
  const std::int64_t number = ++job_.summary.reads.total;
  read_bases_ += length;

  const std::int32_t as_target = target_named(name);
  if (as_target >= 0) {
    const Sequence& target = job_.targets[as_target].sequence;
    if (target.length != length || target.has_qualities != has_qualities) {
      const auto with = [](bool qualities) { return qualities ? " with" : " without"; };
      fail(quote(name), " has ", length, " bases", with(has_qualities), " qualities in ",
           names_.reads, ", but ", target.length, with(target.has_qualities), " in ", names_.draft,
           "; a read and a target of one name must be the same sequence");
    }
  }

  const auto found = numbered_ ? reads_.find(std::to_string(number)) : reads_.find(name);
  if (found == reads_.end()) return nullptr;
  NamedRead& read = named_[found->second];
  if (read.copies > 0 && repeated_reads_.count++ == 0) repeated_reads_.example = name;
  read.copies += read.copies < kMost ? 1 : 0;
  read.as_target = as_target;
  Sequence& sequence = job_.reads[found->second];
  if (as_target >= 0) {
    sequence = job_.targets[as_target].sequence;
    return nullptr;
  }
  sequence = {.length = static_cast<std::int32_t>(length), .has_qualities = has_qualities};
  return read.needed ? &sequence : nullptr;
}

void JobBuilder::drop_unknown() {
  PolishSummary::Overlaps& counts = job_.summary.overlaps;
  std::erase_if(job_.overlaps, [&](const Overlap& overlap) {
    const std::int32_t copies = named_[overlap.read].copies;
    if (copies == 0) return ++counts.unknown_read > 0;
    if (const auto length = job_.reads[overlap.read].length; length != overlap.read_length) {
      fail_at(overlap, describe_read(overlap.read), " has ", overlap.read_length,
              " bases here, but ", length, " in ", names_.reads,
              copies > 1 ? concat(", where its name is repeated and means the last of ", copies,
                                  " reads; give each read, and each mate, a name of its own")
                         : "; were the overlaps made from other reads?");
    }
    if (overlap.target < 0) return ++counts.unknown_target > 0;
    const Target& target = job_.targets[overlap.target];
    if (overlap.target_length != 0 && overlap.target_length != target.sequence.length) {
      fail_at(overlap, "target ", quote(target.name), " has ", overlap.target_length,
              " bases here, but ", target.sequence.length, " in ", names_.draft,
              repeated_targets_.count > 0 ? ", which has repeated names"
                                          : "; were the overlaps made from another draft?");
    }
    job_.fates[overlap.read] |= kHasOverlap;
    return false;
  });
}

// Of consecutive overlaps of one read, racon holds one at a time. A longer one replaces it even if
// that is then dropped itself.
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
      if (length_of(next) <= length_of(overlaps[kept - 1])) continue;
      --kept;
    }
    holding = false;
    const double shorter = std::min(next.read_span(), next.target_span());
    if (shorter < 0) check_intervals(next);
    if (named_[next.read].as_target == next.target) {
      ++counts.self;
    } else if (1 - shorter / length_of(next) > job_.options.error_threshold) {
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
    fail(start, "of ", counts.total, ", ", counts.uneven, " exceed the error threshold, ",
         counts.self, " join a sequence to itself, ", counts.not_longest,
         " are not their read's longest, and ", counts.unknown_read + counts.unknown_target,
         " name an unknown sequence");
  }
  // Every overlap names something unknown, so the first does.
  const bool read_known = named_.front().copies > 0;
  const bool swapped = !numbered_ && !read_known && target_named(named_.front().key) >= 0;
  fail(start, read_known ? "target " + quote(first_target_key_) : describe_read(0), " is not in ",
       read_known ? names_.draft : names_.reads,
       swapped ? " but in " + names_.draft + "; are the reads and the draft swapped?" : "");
}

void JobBuilder::warn(const Repeats& repeats, const std::string& input) {
  if (repeats.count == 0) return;
  job_.summary.warnings.push_back(concat(input, " has repeated names (", repeats.count,
                                         " in all, the first ", quote(repeats.example),
                                         "); a name means the last sequence that has it"));
}

void JobBuilder::finish() {
  PolishSummary& summary = job_.summary;
  if (summary.reads.total == 0) fail(names_.reads, " has no reads");
  summary.overlaps.total = std::ssize(job_.overlaps);
  job_.fates.resize(job_.reads.size());
  drop_unknown();
  filter();
  if (job_.overlaps.empty()) fail_without_overlaps();
  for (const Overlap& overlap : job_.overlaps) {
    check_intervals(overlap);
    ++job_.targets[overlap.target].overlaps;
    job_.fates[overlap.read] |= kOverlapUsed;
  }
  const double mean_length = static_cast<double>(read_bases_) / summary.reads.total;
  job_.trim = job_.options.trim && mean_length > kShortReadLength;
  warn(repeated_targets_, names_.draft);
  warn(repeated_reads_, names_.reads);
  job_.store.flush();
  summary.spooled_bytes = job_.store.spooled_bytes();
}

}  // namespace gbio::detail::polish
