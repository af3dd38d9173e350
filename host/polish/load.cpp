#include "host/polish/load.hpp"

#include <htslib/hts.h>

#include <array>
#include <memory>

#include "host/io/paths.hpp"
#include "host/io/scan.hpp"
#include "host/io/sequence_files.hpp"
#include "host/polish/builder.hpp"
#include "host/polish/fit.hpp"

namespace gbio::detail::polish {
namespace {

using AddSequence = Sequence* (JobBuilder::*)(std::string_view, const Sequence&);

// A line buffer that grows by doubling, and a record's bases and qualities.
constexpr std::int64_t kReaderBytesPerBase = 6;

// Calls visit(bases) for each piece of a sequence in turn, as `read` gives them.
template <class Read, class Visit>
void for_each_piece(std::int64_t length, const Read& read, const Visit& visit) {
  std::array<char, 1 << 14> piece;
  for (std::int64_t begin = 0; begin < length; begin += std::ssize(piece)) {
    const std::span bases{piece.data(), std::min<std::size_t>(piece.size(), length - begin)};
    read(begin, bases);
    visit(bases);
  }
}

// A sequence that is all in lower case has no mask to lose.
std::int64_t count_masked(const Sequence& text) {
  std::int64_t lower = 0;
  std::int64_t upper = 0;
  for_each_piece(
      text.length, [&](std::int64_t begin, std::span<char> to) { text.bases.read(begin, to); },
      [&](std::span<char> bases) {
        std::uint16_t some_lower = 0;
        std::uint16_t some_upper = 0;
        for (const char base : bases) {
          some_lower += base >= 'a' && base != 'n' ? 1 : 0;
          some_upper += base < 'a' && base != 'N' ? 1 : 0;
        }
        lower += some_lower;
        upper += some_upper;
      });
  return upper > 0 ? lower : 0;
}

std::string md5_of(const Sequence& text) {
  const std::unique_ptr<hts_md5_context, void (*)(hts_md5_context*)> md5{hts_md5_init(),
                                                                         hts_md5_destroy};
  if (!md5) throw std::bad_alloc{};
  for_each_piece(
      text.length, [&](std::int64_t begin, std::span<char> to) { text.read_bases(begin, to); },
      [&](std::span<char> bases) { hts_md5_update(md5.get(), bases.data(), bases.size()); });
  unsigned char digest[16];
  char hex[33];
  hts_md5_final(digest, md5.get());
  hts_md5_hex(hex, digest);
  return hex;
}

class FileLoader {
 public:
  FileLoader(Job& job, int threads)
      : job_(job),
        builder_(job),
        threads_(std::clamp<std::int64_t>(job.budget.for_scanning() / io::kScanBytesPerThread, 1,
                                          threads)) {}

  void load_sequences(AddSequence add, const std::vector<std::string>& paths,
                      const std::vector<std::string>& names, const std::string& reference) {
    io::InputQueue inputs{
        paths, names, threads_,
        std::min(io::InputQueue::kBytesPerThread, job_.budget.for_scanning() / threads_ / 2)};
    for (const std::string& path : paths) {
      io::Input input = *inputs.next();
      const std::string name = input.name();
      const io::File* const file = input.compressed() ? nullptr : job_.store.open(path, name);
      endings_.add(io::scan_sequences(
          std::move(input), file, reference,
          [&](const io::ScannedRecord& record) { add_record(add, name, file, record); }));
    }
  }

  // `name_mates` adds /1 and /2, which the reads have if they come from the same file.
  void load_overlaps(const std::string& path, Share share, bool name_mates) {
    io::OverlapReader reader{io::Input{path, threads_, job_.names.overlaps}};
    using enum io::OverlapFormat;
    job_.has_alignments = reader.format() == sam || reader.format() == bam;
    builder_.begin_overlaps(share, reader.format() == mhap,
                            reader.format() == bam ? "record" : "line");
    ClaimCheck claims{job_};
    std::string mate;
    for (io::OverlapRecord record; reader.next(record);) {
      for (const io::HeaderContig& contig : reader.take_contigs()) check_header(contig);
      if (name_mates && (record.traits & (io::kFirstMate | io::kSecondMate)) != 0) {
        mate.assign(record.read.name).append((record.traits & io::kFirstMate) != 0 ? "/1" : "/2");
        record.read.name = mate;
      }
      const Overlap* const overlap = builder_.add_overlap(record, reader.position());
      if (overlap != nullptr && job_.has_alignments) claims.add(*overlap, record, reader);
    }
    endings_.add(reader.warning());
    if (const Target* target = claims.misfit()) {
      fail_other_draft(*target, " does not match the reads as the alignments' NM tags say");
    }
  }

  // Reads that correct each other. The file may be a pipe, so it is read only once.
  void take_targets_as_reads() {
    for (const Target& target : job_.targets) {
      if (Sequence* read = builder_.add_read(target.name, target.sequence)) *read = target.sequence;
    }
  }

  JobBuilder& builder() { return builder_; }

  void finish() {
    if (const auto text = endings_.text()) job_.summary.warnings.push_back(*text);
    builder_.finish();
  }

 private:
  void add_record(AddSequence add, const std::string& input, const io::File* file,
                  const io::ScannedRecord& record) {
    const auto place = [&](const io::ScannedText& text) {
      return text.offset ? Place{*file, *text.offset} : Place{text.bytes.data()};
    };
    job_.budget.borrow((kReaderBytesPerBase - (record.has_qualities ? 0 : 2)) * record.length,
                       "reading its longest sequence");
    const Sequence text{place(record.bases), place(record.qualities),
                        builder_.checked_length(input, record.name, record.length),
                        record.has_qualities, record.has_uracil};
    if (add == &JobBuilder::add_target) job_.masked_bases += count_masked(text);
    Sequence* const kept = (builder_.*add)(record.name, text);
    if (kept == nullptr) return;
    *kept = text;
    if (!record.bases.offset) job_.store.keep_bases(record.bases.bytes, *kept);
    if (record.has_qualities && !record.qualities.offset) {
      kept->qualities = job_.store.keep(record.qualities.bytes);
    }
  }

  [[noreturn]] void fail_other_draft(const Target& target, const std::string& problem) const {
    throw FileError(concat(job_.names.overlaps,
                           " was made against another draft: ", io::quote(target.name), " in ",
                           job_.names.draft, problem, "; map the reads to this draft"));
  }

  void check_header(const io::HeaderContig& contig) const {
    const std::int32_t index = builder_.target_named(contig.name);
    if (index < 0 || job_.budget.is_overdrawn()) return;
    const Target& target = job_.targets[index];
    const Sequence& text = target.sequence;
    if (contig.length && *contig.length != text.length) {
      fail_other_draft(
          target, concat(" has ", text.length, " bases, but ", *contig.length, " in the header"));
    }
    std::string md5 = contig.md5;
    for (char& digit : md5) digit |= 0x20;  // To lower case.
    if (md5.size() == 32 && md5 != md5_of(text)) {
      fail_other_draft(target, " has other bases than the header's checksum (M5) stands for");
    }
  }

  Job& job_;
  JobBuilder builder_;
  int threads_;
  io::InputWarnings endings_;
};

void add_all(JobBuilder& builder, AddSequence add, Span<const PolishSequence> sequences,
             const std::string& argument) {
  for (std::int64_t index = 0; index < sequences.size(); ++index) {
    const auto [name, bases, qualities] = sequences[index];
    if (!qualities.empty() && qualities.size() != bases.size()) {
      refuse("polish", argument, "[", index, "] has ", bases.size(), " bases but ",
             qualities.size(), " qualities");
    }
    unsigned char best = 0;
    for (const char quality : qualities) best = std::max<unsigned char>(best, quality - '!');
    if (best > '~' - '!') refuse("polish", argument, "[", index, "] has a quality outside ! to ~");
    const Sequence text{Place{bases.data()}, Place{qualities.data()},
                        builder.checked_length(argument, name, std::ssize(bases)), best > 0,
                        io::starts_with_uracil(bases)};
    if (Sequence* const kept = (builder.*add)(name, text)) *kept = text;
  }
}

}  // namespace

std::vector<std::string> read_paths(const PolishFiles& files) {
  std::vector<std::string> paths{files.reads};
  paths.insert(paths.end(), files.more_reads.begin(), files.more_reads.end());
  return paths;
}

PolishFiles expand_folders(PolishFiles files, std::vector<std::string>& warnings) {
  const std::vector<std::string> reads = io::expand_folders(read_paths(files), warnings);
  files.reads = reads.front();
  files.more_reads.assign(reads.begin() + 1, reads.end());
  return files;
}

PolishFiles display_names(PolishFiles files) {
  for (std::string* path : {&files.reads, &files.overlaps, &files.draft}) {
    *path = io::display_name(*path);
  }
  for (std::string& path : files.more_reads) path = io::display_name(path);
  return files;
}

void check_distinct(const PolishFiles& files) {
  std::vector<std::string> inputs = read_paths(files);
  if (inputs != std::vector{files.draft}) inputs.push_back(files.draft);
  inputs.insert(inputs.end(), {files.overlaps, files.reference});
  io::check_pipes(inputs);
  if (files.overlaps == files.draft) {
    throw FileError(io::display_name(files.draft) + " cannot hold both the overlaps and the draft");
  }
}

void load_files(Job& job, const PolishFiles& paths, const PolishFiles& names, Share share,
                int threads) {
  const std::size_t more = paths.more_reads.size();
  job.names = {more == 0 ? names.reads : concat("the ", more + 1, " files of reads"),
               names.overlaps, names.draft};
  FileLoader loader{job, threads};
  PolishSummary::Seconds& seconds = job.summary.seconds;
  {
    const Timed timed{seconds.load_draft};
    loader.load_sequences(&JobBuilder::add_target, {paths.draft}, {names.draft}, paths.reference);
    job.store.flush();
  }
  {
    const Timed timed{seconds.load_overlaps};
    loader.load_overlaps(paths.overlaps, share, io::is_same_file(paths.overlaps, paths.reads));
  }
  const Timed timed{seconds.load_reads};
  if (job.budget.is_overdrawn()) {
    // The refusal does not wait for the reads, and allows for a long one that no overlap names.
    const std::int64_t longest = std::max<std::int64_t>(loader.builder().longest_read(), 1 << 20);
    job.budget.borrow(kReaderBytesPerBase * longest, "reading its longest sequence");
    return loader.finish();
  }
  loader.builder().begin_reads();
  if (read_paths(paths) == std::vector{paths.draft}) {
    loader.take_targets_as_reads();
  } else {
    const bool draft_serves = paths.reference.empty() && io::File::open_regular(paths.draft, "");
    loader.load_sequences(&JobBuilder::add_read, read_paths(paths), read_paths(names),
                          draft_serves ? paths.draft : paths.reference);
  }
  loader.finish();
}

void load_data(Job& job, const PolishData& data) {
  job.names = {"data.reads", "data.overlaps", "data.draft", false};
  JobBuilder builder{job};
  add_all(builder, &JobBuilder::add_target, data.draft, "data.draft");
  for (const Target& target : job.targets) job.masked_bases += count_masked(target.sequence);
  builder.begin_overlaps({}, true, "index");
  for (std::int64_t index = 0; index < data.overlaps.size(); ++index) {
    const PolishOverlap& overlap = data.overlaps[index];
    const auto side = [&](const char* what, std::int64_t at, Span<const PolishSequence> all,
                          std::int32_t begin, std::int32_t end) {
      if (at < 0 || at >= all.size()) {
        refuse("polish", "data.overlaps[", index, "].", what, " is ", at, ", but there are ",
               all.size());
      }
      const auto length = static_cast<std::int32_t>(all[at].bases.size());
      if (begin < 0 || begin > end || end > std::ssize(all[at].bases)) {
        refuse("polish", "data.overlaps[", index, "] has the interval ", begin, "-", end, " in a ",
               what, " of ", all[at].bases.size(), " bases");
      }
      return io::OverlapSide{{}, length, begin, end};
    };
    io::OverlapRecord record{
        side("read", overlap.read, data.reads, overlap.read_begin, overlap.read_end),
        side("target", overlap.target, data.draft, overlap.target_begin, overlap.target_end),
        overlap.reverse};
    const std::string read = std::to_string(overlap.read + 1);
    const std::string target = std::to_string(overlap.target + 1);
    record.read.name = read;
    record.target.name = target;
    builder.add_overlap(record, index);
  }
  builder.begin_reads();
  add_all(builder, &JobBuilder::add_read, data.reads, "data.reads");
  builder.finish();
}

}  // namespace gbio::detail::polish
