#include "host/polish/aligned_reads.hpp"

#include <utility>

#include "host/io/bases.hpp"

namespace gbio::detail::polish {
namespace {

bool is_primary(const io::OverlapRecord& record) {
  return (record.traits & io::kSecondary) == 0 && !record.is_supplementary;
}

bool are_of_one_read(const AlignedRead& a, const AlignedRead& b) {
  return a.in_memory == nullptr && a.name == b.name && a.name != "*" &&
         ((a.record.traits ^ b.record.traits) & (io::kFirstMate | io::kSecondMate)) == 0;
}

// SAM may write '=' for a base that the target has too.
void spell_out_matches(const Target& target, AlignedRead& read) {
  std::string bases(read.overlap.target_span(), 0);
  target.sequence.read_bases(read.overlap.target_begin, bases);
  for (const io::PairedRun& run : read.record.runs) {
    for (std::int32_t at = 0; at < run.length; ++at) {
      char& base = read.bases[read.leading_bases + run.read + at];
      if (base == '=') base = bases[run.target + at];
    }
  }
}

}  // namespace

std::string_view AlignedRead::aligned_bases() const {
  return (in_memory != nullptr ? in_memory->bases : bases)
      .substr(leading_bases, overlap.read_length);
}

std::string_view AlignedRead::aligned_qualities() const {
  const std::string_view all = in_memory != nullptr ? in_memory->qualities : qualities;
  if (all.find_first_not_of('!') == all.npos) return {};
  return all.substr(leading_bases, overlap.read_length);
}

Sequence AlignedRead::text() const {
  const std::string_view letters = aligned_bases(), scores = aligned_qualities();
  return {Place{letters.data()}, Place{scores.data()}, overlap.read_length, !scores.empty(),
          io::starts_with_uracil(letters)};
}

AlignedReads::AlignedReads(Job& job, const JobBuilder& builder, const Inputs& inputs, int threads)
    : job_(job),
      builder_(builder),
      data_(inputs.alignments.data),
      is_in_header_(job.targets.size()),
      claims_(job),
      findings_(builder.findings()) {
  if (inputs.alignments.is_in_memory()) return;
  file_.emplace(
      io::Input{inputs.alignments.paths[0], scan_threads(job.budget, threads), job.names.overlaps},
      inputs.cram_reference());
}

template <class... Parts>
void AlignedReads::fail_at(const AlignedRead& read, const Parts&... parts) const {
  if (file_) file_->fail(concat(parts...));
  refuse("polish", job_.names.overlaps, "[", read.overlap.position, "]: ", parts...);
}

void AlignedReads::take_header() {
  for (const io::HeaderContig& contig : file_->take_contigs()) {
    const std::int32_t index = builder_.target_named(contig.name);
    check_header(job_, index, contig);
    if (index < 0 || is_in_header_[index]) continue;
    is_in_header_[index] = true;
    has_draft_order_ = last_in_header_ < 0 || (has_draft_order_ && index > last_in_header_);
    last_in_header_ = index;
  }
}

bool AlignedReads::read_from_file(AlignedRead& read) {
  const bool has_record = file_->next(read.record);
  take_header();
  if (!has_record) return false;
  if (job_.summary.overlaps.total == 0) is_sorted_ = file_->is_sorted() && has_draft_order_;
  read.name = read.record.read.name;
  read.overlap.position = file_->position();
  read.overlap.target = builder_.target_named(read.record.target.name);
  if (read.overlap.target < 0) {
    io::Tally& unknown = findings_.unknown_targets;
    unknown.add(unknown.count == 0 ? "target " + io::quote(read.record.target.name) : "");
  }
  file_->read_text(read.bases, read.qualities);
  return true;
}

bool AlignedReads::read_from_memory(AlignedRead& read) {
  if (next_index_ == data_.size()) return false;
  read.overlap.position = next_index_;
  const PolishAlignment& alignment = *(read.in_memory = &data_[next_index_++]);
  text_in_memory(job_.names.overlaps, read.overlap.position, alignment.bases, alignment.qualities);
  if (alignment.target < 0 || alignment.target >= std::ssize(job_.targets)) {
    fail_at(read, "its target is ", alignment.target, ", but there are ", job_.targets.size());
  }
  if (alignment.bases.find('=') != alignment.bases.npos) fail_at(read, "its bases hold '='");
  read.overlap.target = static_cast<std::int32_t>(alignment.target);
  read.record.reverse = alignment.reverse;
  read.record.traits = 0;
  try {
    cigar_.parse(alignment.cigar);
    cigar_.place(alignment.position, true, read.record);
  } catch (const io::ReadError& error) {
    fail_at(read, error.what());
  }
  return true;
}

// A secondary alignment often has no bases, and follows the primary one that has them all.
void AlignedReads::restore_bases(AlignedRead& read) {
  const io::OverlapSide& side = read.record.read;
  if (is_primary(read.record)) {
    primary_ = read;
  } else if (read.bases.empty() && are_of_one_read(read, primary_) &&
             std::ssize(primary_.bases) == side.length) {
    read.bases = primary_.bases;
    read.qualities = primary_.qualities;
    read.leading_bases = read.record.reverse ? side.length - side.end : side.begin;
    if (read.record.reverse == primary_.record.reverse) return;
    io::reverse_complement(read.bases);
    io::reverse(read.qualities);
  }
}

// Passes over those that the method has no use for.
bool AlignedReads::read_suitable(AlignedRead& read) {
  PolishSummary::Overlaps& counts = job_.summary.overlaps;
  const int unwanted = job_.is_accurate() ? io::kSecondary | io::kRejected | io::kSpliced : 0;
  while (file_ ? read_from_file(read) : read_from_memory(read)) {
    const io::OverlapRecord& record = read.record;
    Overlap& overlap = read.overlap;
    ++counts.total;
    read.stands_for_read = is_primary(record);
    mapped_reads_ += read.stands_for_read ? 1 : 0;
    mapped_bases_ += read.stands_for_read ? record.read.length : 0;
    if (overlap.target < 0) {
      ++counts.unknown_target;
      continue;
    }
    placed_reads_ += read.stands_for_read ? 1 : 0;
    overlap.read_length = overlap.read_end = record.read.end - record.read.begin;
    overlap.target_begin = record.target.begin;
    overlap.target_end = record.target.end;
    overlap.reverse = record.reverse;
    overlap.traits = record.traits;

    const Target& target = job_.targets[overlap.target];
    if (overlap.target_end > target.sequence.length) {
      fail_at(read, "the interval ", overlap.target_begin, "-", overlap.target_end,
              " is not within the ", target.sequence.length, " bases of target ",
              io::quote(target.name), " in ", job_.names.draft);
    }
    if (overlap.length() > kEditMaxLength) {
      fail_at(read, "the alignment has ", overlap.length(), " bases, and the limit is ",
              kEditMaxLength);
    }
    if (is_sorted()) {
      const std::pair place{overlap.target, overlap.target_begin};
      if (place < std::exchange(last_place_, place)) {
        fail_at(read,
                "the header says that the file is sorted, but this record is out of order; sort it "
                "again");
      }
    }
    const io::Cigar& cigar = file_ ? file_->cigar() : cigar_;
    const std::int64_t stored = file_ ? std::ssize(read.bases) : std::ssize(read.in_memory->bases);
    if ((stored > 0 || !file_) && stored != cigar.stored_bases()) {
      fail_at(read, "it has ", stored, " bases, but its CIGAR has ", cigar.stored_bases());
    }
    read.leading_bases = cigar.leading_bases();
    if (read.bases.find('=') != read.bases.npos) spell_out_matches(target, read);
    if (file_ && !job_.is_accurate()) restore_bases(read);
    if ((record.traits & unwanted) != 0 || (file_ && read.bases.empty())) {
      ++counts.unsuitable;
      continue;
    }
    claims_.add(overlap.target, record, [&](std::string& bases) {
      const auto claimed = file_ ? file_->claimed_mismatches(bases) : std::nullopt;
      bases = read.aligned_bases();
      // Even the worst reads have fewer.
      return claimed.value_or(overlap.read_length / 3);
    });
    return true;
  }
  return false;
}

bool AlignedReads::next(AlignedRead& read) {
  PolishSummary::Overlaps& counts = job_.summary.overlaps;
  const bool takes_longest = !job_.is_accurate() && !job_.options.fragment_correction;
  while (has_pending_ || (!has_ended_ && read_suitable(pending_))) {
    has_pending_ = is_holding_ && !are_of_one_read(held_, pending_);
    if (has_pending_) return hand_out(read);
    if (is_holding_) {
      ++counts.not_longest;
      held_.stands_for_read = pending_.stands_for_read |= held_.stands_for_read;
      if (pending_.overlap.length() <= held_.overlap.length()) continue;
    }
    const Overlap& overlap = pending_.overlap;
    is_holding_ = overlap.read_span() > 0 && overlap.target_span() > 0 &&
                  overlap.unevenness() <= job_.options.error_threshold;
    counts.uneven += is_holding_ ? 0 : 1;
    std::swap(held_, pending_);
    if (is_holding_ && !takes_longest) return hand_out(read);
  }
  const bool has_last = is_holding_ && hand_out(read);
  if (!std::exchange(has_ended_, true)) finish();
  return has_last;
}

bool AlignedReads::hand_out(AlignedRead& read) {
  std::swap(read, held_);
  is_holding_ = false;
  Target& target = job_.targets[read.overlap.target];
  ++job_.summary.overlaps.used;
  ++target.overlaps;
  findings_.count(read.overlap, read.text(), read.stands_for_read, target);
  return true;
}

void AlignedReads::finish() {
  PolishSummary& summary = job_.summary;
  const PolishSummary::Overlaps& counts = summary.overlaps;
  const InputNames& names = job_.names;
  if (counts.total == 0) {
    names.fail(names.overlaps, " has no mapped read",
               read_count() > 0 ? "; reads that are not mapped go with --reads" : "");
  }
  if (counts.unknown_target == counts.total) {
    names.fail(names.overlaps, " has no usable alignment: ", findings_.unknown_targets.first,
               " is not in ", names.draft);
  }
  if (counts.used == 0) {
    names.fail(
        names.overlaps, " has no usable alignment: of ", counts.total, ", ", counts.unsuitable,
        " lack their bases or are secondary, spliced, duplicates or failed, ", counts.uneven,
        " exceed the error threshold, and ", counts.unknown_target, " name an unknown contig");
  }
  claims_.require_fit();
  summary.reads.total = read_count();
  summary.reads.overlaps_filtered = placed_reads_ - findings_.reads;
  if (const auto text = file_ ? file_->warning() : std::nullopt) summary.warnings.push_back(*text);
  warn_of_input(job_, findings_);
}

}  // namespace gbio::detail::polish
