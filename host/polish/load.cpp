#include "host/polish/load.hpp"

#include "host/io/paths.hpp"
#include "host/polish/fit.hpp"

namespace gbio::detail::polish {
namespace {

constexpr std::string_view kReadingPurpose = "reading its longest sequence";

// A sequence that is all in lower case has no mask to lose.
std::int64_t count_masked(const Sequence& text) {
  std::int64_t lower = 0;
  std::int64_t upper = 0;
  std::array<char, 1 << 14> piece;
  for (std::int64_t begin = 0; begin < text.length; begin += std::ssize(piece)) {
    const std::span bases{piece.data(), std::min<std::size_t>(piece.size(), text.length - begin)};
    text.bases.read(begin, bases);
    std::uint16_t some_lower = 0;
    std::uint16_t some_upper = 0;
    for (const char base : bases) {
      some_lower += base >= 'a' && base != 'n' ? 1 : 0;
      some_upper += base < 'a' && base != 'N' ? 1 : 0;
    }
    lower += some_lower;
    upper += some_upper;
  }
  return upper > 0 ? lower : 0;
}

void load_overlap_file(Job& job, JobBuilder& builder, const Inputs& inputs, Share share,
                       int threads, io::InputWarnings& endings) {
  const std::string& path = inputs.overlaps.paths[0];
  io::OverlapReader reader{io::Input{path, scan_threads(job.budget, threads), job.names.overlaps}};
  using enum io::OverlapFormat;
  job.has_alignments = reader.format() == sam || reader.format() == bam;
  builder.begin_overlaps(share, reader.format() == mhap,
                         reader.format() == bam ? "record" : "line");
  // The reads have /1 and /2 if they come from the same file.
  const bool names_mates =
      !inputs.reads.is_in_memory() && io::is_same_file(path, inputs.reads.paths[0]);
  ClaimCheck claims{job};
  std::string mate;
  for (io::OverlapRecord record; reader.next(record);) {
    for (const io::HeaderContig& contig : reader.take_contigs()) {
      check_header(job, builder.target_named(contig.name), contig);
    }
    if (names_mates && (record.traits & (io::kFirstMate | io::kSecondMate)) != 0) {
      mate.assign(record.read.name).append((record.traits & io::kFirstMate) != 0 ? "/1" : "/2");
      record.read.name = mate;
    }
    const Overlap* const overlap = builder.add_overlap(record, reader.position());
    if (overlap == nullptr || !job.has_alignments) continue;
    claims.add(overlap->target, record,
               [&](std::string& bases) { return reader.claimed_mismatches(bases); });
  }
  endings.add(reader.warning());
  claims.require_fit();
}

void load_overlap_data(JobBuilder& builder, const Inputs& inputs) {
  const std::string& argument = inputs.overlaps.names[0];
  builder.begin_overlaps({}, true, "index");
  for (std::int64_t index = 0; index < inputs.overlaps.data.size(); ++index) {
    const PolishOverlap& overlap = inputs.overlaps.data[index];
    const auto check = [&](const char* what, std::int64_t at, Span<const PolishSequence> all,
                           std::int32_t begin, std::int32_t end) {
      if (at < 0 || at >= all.size()) {
        refuse("polish", argument, "[", index, "].", what, " is ", at, ", but there are ",
               all.size());
      }
      if (begin < 0 || begin > end || end > std::ssize(all[at].bases)) {
        refuse("polish", argument, "[", index, "] has the interval ", begin, "-", end, " in a ",
               what, " of ", all[at].bases.size(), " bases");
      }
    };
    check("read", overlap.read, inputs.reads.data, overlap.read_begin, overlap.read_end);
    check("target", overlap.target, inputs.draft.data, overlap.target_begin, overlap.target_end);
    const auto length = static_cast<std::int32_t>(inputs.reads.data[overlap.read].bases.size());
    add_numbered_overlap(builder, overlap, length, 0, index);
  }
}

void load_reads(Job& job, JobBuilder& builder, const Inputs& inputs, int threads,
                io::InputWarnings& endings) {
  if (job.budget.is_overdrawn() && !inputs.reads.is_in_memory()) {
    // The refusal does not wait for the reads, and allows for a long one that no overlap names.
    const auto longest =
        static_cast<std::int32_t>(std::max<std::int64_t>(builder.longest_read(), 1 << 20));
    return job.budget.borrow(
        ScannedSequence::scan_bytes({.length = longest, .has_qualities = true}), kReadingPurpose);
  }
  builder.begin_reads();
  // Reads that correct each other. The file may be a pipe, so it is read only once.
  if (!inputs.reads.is_in_memory() && inputs.reads.paths == inputs.draft.paths) {
    for (const Target& target : job.targets) {
      if (Sequence* read = builder.add_read(target.name, target.sequence)) *read = target.sequence;
    }
    return;
  }
  scan_source(inputs.reads, inputs.cram_reference(), job.budget, threads, job.store, endings,
              [&](const ScannedSequence& read) {
                job.budget.borrow(read.scan_bytes(), kReadingPurpose);
                if (Sequence* kept = builder.add_read(read.name, read.text))
                  *kept = read.keep(job.store);
              });
}

}  // namespace

void load_draft(Job& job, JobBuilder& builder, const Source<PolishSequence>& draft,
                const std::string& reference, int threads, io::InputWarnings& endings) {
  const Timed timed{job.summary.seconds.load_draft};
  scan_source(draft, reference, job.budget, threads, job.store, endings,
              [&](const ScannedSequence& target) {
                job.budget.borrow(target.scan_bytes(), kReadingPurpose);
                job.masked_bases += count_masked(target.text);
                if (Sequence* kept = builder.add_target(target.name, target.text))
                  *kept = target.keep(job.store);
              });
  job.store.flush();
}

void add_numbered_overlap(JobBuilder& builder, const PolishOverlap& overlap,
                          std::int32_t read_length, std::uint8_t traits, std::int64_t index) {
  const std::string read = std::to_string(overlap.read + 1);
  const std::string target = std::to_string(overlap.target + 1);
  builder.add_overlap({.read = {read, read_length, overlap.read_begin, overlap.read_end},
                       .target = {target, 0, overlap.target_begin, overlap.target_end},
                       .reverse = overlap.reverse,
                       .traits = traits},
                      index);
}

void load_overlaps_form(Job& job, const Inputs& inputs, Share share, int threads) {
  job.names = inputs.names();
  JobBuilder builder{job};
  io::InputWarnings endings;
  load_draft(job, builder, inputs.draft, inputs.reference, threads, endings);
  {
    const Timed timed{job.summary.seconds.load_overlaps};
    inputs.overlaps.is_in_memory()
        ? load_overlap_data(builder, inputs)
        : load_overlap_file(job, builder, inputs, share, threads, endings);
  }
  const Timed timed{job.summary.seconds.load_reads};
  load_reads(job, builder, inputs, threads, endings);
  if (const auto text = endings.text()) job.summary.warnings.push_back(*text);
  builder.finish();
}

}  // namespace gbio::detail::polish
