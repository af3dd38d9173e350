#include "host/polish/load.hpp"

#include <limits>

#include "host/io/scan.hpp"
#include "host/polish/builder.hpp"

namespace gbio::detail::polish {
namespace {

using AddSequence = Sequence* (JobBuilder::*)(std::string_view, std::int64_t, bool);

// A line buffer that grows by doubling, and a record's bases and qualities.
constexpr std::int64_t kReaderBytesPerBase = 4;

void load_sequences(Job& job, JobBuilder& builder, AddSequence add, const std::string& path,
                    const std::string& name, int threads) {
  const io::File* const file = job.store.open(path, name);
  io::scan_sequences(path, name, file, threads, [&](const io::ScannedRecord& record) {
    job.budget.require((kReaderBytesPerBase + (record.has_qualities ? 2 : 0)) * record.length,
                       "reading its longest sequence");
    Sequence* const sequence = (builder.*add)(record.name, record.length, record.has_qualities);
    if (sequence == nullptr) return;
    if (record.bases.offset) {
      sequence->bases = {*file, *record.bases.offset};
    } else {
      job.store.keep_bases(record.bases.bytes, *sequence);
    }
    if (!record.has_qualities) return;
    const auto& [offset, bytes] = record.qualities;
    sequence->qualities = offset ? Place{*file, *offset} : job.store.keep(bytes);
  });
}

void load_overlaps(Job& job, JobBuilder& builder, io::Input input, Share share) {
  io::OverlapReader reader{std::move(input)};
  using enum io::OverlapFormat;
  job.has_alignments = reader.format() == sam || reader.format() == bam;
  builder.begin_overlaps(share, reader.format() == mhap,
                         reader.format() == bam ? "record" : "line");
  for (io::OverlapRecord record; reader.next(record);)
    builder.add_overlap(record, reader.position());
  if (reader.may_be_truncated()) {
    job.summary.warnings.push_back(concat(reader.name(), " ends in line ", reader.position(),
                                          " without a line break; is it truncated?"));
  }
}

void add_all(JobBuilder& builder, AddSequence add, Span<const PolishSequence> sequences,
             const char* argument) {
  for (std::int64_t index = 0; index < sequences.size(); ++index) {
    const auto [name, bases, qualities] = sequences[index];
    if (!qualities.empty() && qualities.size() != bases.size()) {
      refuse("polish", argument, "[", index, "] has ", bases.size(), " bases but ",
             qualities.size(), " qualities");
    }
    unsigned char best = 0;
    for (const char quality : qualities) best = std::max<unsigned char>(best, quality - '!');
    if (best > '~' - '!') refuse("polish", argument, "[", index, "] has a quality outside ! to ~");
    if (Sequence* const sequence = (builder.*add)(name, std::ssize(bases), best > 0)) {
      sequence->bases = Place{bases.data()};
      sequence->qualities = Place{qualities.data()};
    }
  }
}

}  // namespace

void load_files(Job& job, const PolishFiles& paths, const PolishFiles& names, Share share,
                int threads) {
  threads =
      std::clamp<std::int64_t>(job.budget.for_scanning() / io::kScanBytesPerThread, 1, threads);
  JobBuilder builder{job, {names.reads, names.overlaps, names.draft}};
  PolishSummary::Seconds& seconds = job.summary.seconds;
  {
    const Timed timed{seconds.load_draft};
    load_sequences(job, builder, &JobBuilder::add_target, paths.draft, names.draft, threads);
  }
  {
    const Timed timed{seconds.load_overlaps};
    load_overlaps(job, builder, io::Input{paths.overlaps, threads, names.overlaps}, share);
  }
  const Timed timed{seconds.load_reads};
  builder.begin_reads();
  if (paths.reads != paths.draft) {
    load_sequences(job, builder, &JobBuilder::add_read, paths.reads, names.reads, threads);
  } else {  // Reads that correct each other. The file may be a pipe, so it is read only once.
    for (const Target& target : job.targets) {
      const Sequence& text = target.sequence;
      if (Sequence* read = builder.add_read(target.name, text.length, text.has_qualities)) {
        *read = text;
      }
    }
  }
  builder.finish();
}

void load_data(Job& job, const PolishData& data) {
  JobBuilder builder{job, {"data.reads", "data.overlaps", "data.draft", "", false}};
  add_all(builder, &JobBuilder::add_target, data.draft, "data.draft");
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
