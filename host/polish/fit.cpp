#include "host/polish/fit.hpp"

#include <htslib/hts.h>

#include <algorithm>
#include <memory>

#include "gbio/align.hpp"
#include "host/io/bases.hpp"
#include "host/polish/harm.hpp"

namespace gbio::detail::polish {
namespace {

// Unrelated bases differ by over half their length, and the worst reads by about a third.
constexpr double kMostEditsPerBase = 0.45;
constexpr std::int32_t kShortestSample = 60;
constexpr std::int32_t kQuickSample = 200;
constexpr std::int32_t kLongSample = 5000;
constexpr int kMostLongSamples = 1000;
constexpr int kFewestMisses = 3;
constexpr int kMostMisses = 16;

// Whether up to `most` bases at the start of the overlap are alike, or nothing if N hides that.
std::optional<bool> starts_alike(const Context& ctx, const Job& job, const Overlap& overlap,
                                 std::int32_t most) {
  const EditPair pair{0, std::min(overlap.read_span(), most), std::min(overlap.read_span(), most),
                      std::min(overlap.target_span(), most)};
  std::string text(pair.query_length + pair.target_length, 0);
  const std::span read = std::span{text}.first(pair.query_length);
  job.reads[overlap.read].read_bases(
      overlap.reverse ? overlap.read_end - pair.query_length : overlap.read_begin, read);
  if (overlap.reverse) io::reverse_complement(read);
  job.targets[overlap.target].sequence.read_bases(overlap.target_begin,
                                                  std::span{text}.last(pair.target_length));
  if (count_other_letters(text) > std::ssize(text) / 20) return std::nullopt;
  std::int32_t distance = 0;
  std::vector<std::uint32_t> path(edit_path_words(pair));
  edit_paths(ctx, {text.data(), std::ssize(text)}, {&pair, 1}, {&distance, 1}, path);
  return distance <= kMostEditsPerBase * std::max(pair.query_length, pair.target_length);
}

std::string md5_of(const Sequence& text) {
  const std::unique_ptr<hts_md5_context, void (*)(hts_md5_context*)> md5{hts_md5_init(),
                                                                         hts_md5_destroy};
  if (!md5) throw std::bad_alloc{};
  std::array<char, 1 << 14> piece;
  for (std::int64_t begin = 0; begin < text.length; begin += std::ssize(piece)) {
    const std::span bases{piece.data(), std::min<std::size_t>(piece.size(), text.length - begin)};
    text.read_bases(begin, bases);
    hts_md5_update(md5.get(), bases.data(), bases.size());
  }
  unsigned char digest[16];
  char hex[33];
  hts_md5_final(digest, md5.get());
  hts_md5_hex(hex, digest);
  return hex;
}

[[noreturn]] void fail_other_draft(const Job& job, const Target& target,
                                   const std::string& problem) {
  job.names.fail(job.names.overlaps, " was made against another draft: ", io::quote(target.name),
                 " in ", job.names.draft, problem, "; map the reads to this draft");
}

}  // namespace

void check_header(const Job& job, std::int32_t index, const io::HeaderContig& contig) {
  if (index < 0 || job.budget.is_overdrawn()) return;
  const Target& target = job.targets[index];
  const Sequence& text = target.sequence;
  if (contig.length && *contig.length != text.length) {
    fail_other_draft(
        job, target,
        concat(" has ", text.length, " bases, but ", *contig.length, " in the header"));
  }
  std::string md5 = contig.md5;
  for (char& digit : md5) digit |= 0x20;  // To lower case.
  if (md5.size() == 32 && md5 != md5_of(text)) {
    fail_other_draft(job, target, " has other bases than the header's checksum (M5) stands for");
  }
}

void ClaimCheck::add(std::int32_t index, const io::OverlapRecord& record, const Claim& claim) {
  constexpr int kFirstRecords = 8;
  constexpr int kStride = 64;
  if (index < 0) return;
  const Sequence& target = job_.targets[index].sequence;
  if (record.target.end > target.length) return;
  counts_.resize(job_.targets.size());
  Counts& counts = counts_[index];
  if (counts.checked >= kFirstRecords && ++counts.skipped < kStride) return;
  const auto claimed = claim(read_);
  if (!claimed) return;

  io::to_upper_case(read_);
  target_.resize(record.target.end - record.target.begin);
  target.read_bases(record.target.begin, target_);
  const auto is_base = [](char c) { return c == 'A' || c == 'C' || c == 'G' || c == 'T'; };
  std::int64_t mismatches = 0;
  for (const io::PairedRun& run : record.runs) {
    for (std::int32_t at = 0; at < run.length; ++at) {
      const char a = read_[run.read + at];
      const char b = target_[run.target + at];
      mismatches += a != b && is_base(a) && is_base(b) ? 1 : 0;
    }
  }
  // Substitutions in the draft move no alignment and add few. A shift makes three pairs in four
  // differ.
  counts = {0, counts.checked + 1,
            counts.wrong + (mismatches > *claimed + 10 + std::ssize(target_) / 20 ? 1 : 0)};
  has_wrong_claims_ = has_wrong_claims_ || counts.wrong > 0;
}

void ClaimCheck::require_fit() const {
  for (std::size_t index = 0; has_wrong_claims_ && index < counts_.size(); ++index) {
    if (counts_[index].wrong <= 1 + counts_[index].checked / 10) continue;
    fail_other_draft(job_, job_.targets[index],
                     " does not match the reads as the alignments and their NM tags say");
  }
}

Misfits find_misfits(const Job& job) {
  constexpr std::int8_t kFits = -1;
  // racon misplaces these itself, which has a warning of its own.
  constexpr int kMisplaced = io::kSpliced | io::kTwoClips | io::kCigarInTag;
  const Context ctx{Device::cpu(1)};
  std::vector<std::int8_t> misses(job.targets.size());
  int long_samples = 0;
  for (const Overlap& overlap : job.overlaps) {
    std::int8_t& missed = misses[overlap.target];
    if (missed == kFits || missed == kMostMisses || (overlap.traits & kMisplaced) != 0 ||
        std::min(overlap.read_span(), overlap.target_span()) < kShortestSample ||
        job.windows_of(overlap).within(job.share).size() == 0) {
      continue;
    }
    std::optional<bool> alike = starts_alike(ctx, job, overlap, kQuickSample);
    // Some mappers place the ends only roughly.
    if (alike == false && overlap.read_span() > kQuickSample) {
      if (++long_samples > kMostLongSamples) break;
      alike = starts_alike(ctx, job, overlap, kLongSample);
    }
    if (alike) missed = *alike ? kFits : missed + 1;
  }

  Misfits misfits;
  std::int64_t balance = 0;
  for (std::size_t index = 0; index < misses.size(); ++index) {
    const Target& target = job.targets[index];
    balance += misses[index] == kFits ? -target.overlaps : misses[index] > 0 ? target.overlaps : 0;
    // If the samples ran out, each target has had few.
    if (misses[index] >= (long_samples > kMostLongSamples ? 1 : kFewestMisses)) {
      misfits.targets.add(target.name);
    }
  }
  misfits.have_most_overlaps = balance > 0 && misfits.targets.count > 0;
  return misfits;
}

}  // namespace gbio::detail::polish
