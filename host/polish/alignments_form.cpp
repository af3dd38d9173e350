// Polishing with the reads in their alignments. A sorted file streams: each part is read when a
// worker asks for it, and forgotten once it is polished. Other alignments are loaded first.

#include "host/polish/aligned_reads.hpp"
#include "host/polish/forecast.hpp"
#include "host/polish/load.hpp"
#include "host/polish/round.hpp"

namespace gbio::detail::polish {
namespace {

bool is_in_share(const Job& job, const Overlap& overlap) {
  return job.windows_needing(overlap).within(job.share).size() > 0;
}

// Adds a read whose text is in a place that lasts.
const Overlap& add_evidence(const Job& job, const AlignedRead& read, const Sequence& text,
                            bool is_counted, Evidence& evidence) {
  Overlap& overlap = evidence.overlaps.emplace_back(read.overlap);
  overlap.read = static_cast<std::int32_t>(evidence.reads.size());
  evidence.reads.push_back(text);
  evidence.fates.push_back(kHasOverlap | kOverlapUsed | (is_counted ? 0 : kFurtherPiece));
  // The accurate method aligns the bases again.
  if (job.is_accurate() || !is_in_share(job, overlap)) return overlap;
  std::vector<Segment> segments;
  SegmentCutter cutter{overlap.target_begin, job.options.window_length, segments};
  for (const io::PairedRun run : read.record.runs) cutter.add(run);
  overlap.first_segment = std::ssize(evidence.segments);
  overlap.segments = static_cast<std::int32_t>(segments.size());
  evidence.segments.insert(evidence.segments.end(), segments.begin(), segments.end());
  return overlap;
}

// `read` is the first.
void load_all_alignments(Job& job, AlignedReads& reads, AlignedRead& read) {
  UnstoredOverlaps unstored;
  do {
    const std::int64_t segments = job.is_accurate() ? 0 : job.windows_of(read.overlap).size();
    job.budget.take(kBytesPerOverlapEntry + std::int64_t{sizeof(Sequence)} +
                        segments * std::int64_t{sizeof(Segment)},
                    "the index of the alignments, which a sorted file does not need");
    job.overlapped_bases += read.overlap.target_span();
    if (job.budget.is_overdrawn()) {
      read.record.target.name = job.targets[read.overlap.target].name;
      unstored.add(read.record, job);
      continue;
    }
    if (job.reads.size() == INT32_MAX) {
      job.names.fail(job.names.overlaps, " has over ", INT32_MAX, " alignments; sort it");
    }
    Sequence text = read.text();
    if (read.in_memory == nullptr && is_in_share(job, read.overlap)) {
      job.store.keep_bases(read.aligned_bases(), text);
      text.qualities = job.store.keep(read.aligned_qualities());
    }
    add_evidence(job, read, text, read.stands_for_read, job);
  } while (reads.next(read));
  job.store.flush();
  job.summary.spooled_bytes = job.store.spooled_bytes();
  job.unstored_bytes = unstored.deepest_bytes(job);
  job.trim = job.trims_reads(reads.read_count(), reads.read_bases());
}

// Consecutive reads of a stream, with their text. The job gets their fates when no part needs them.
class StreamedBatch : public Evidence {
 public:
  StreamedBatch(Job& job, std::size_t bytes) : job_(job) { text_.reserve(bytes); }
  ~StreamedBatch() {
    for (const std::uint8_t fate : fates) {
      if (fate < kFurtherPiece) ++job_.streamed_fates[fate];
    }
  }

  std::size_t room() const { return text_.capacity() - text_.size(); }
  Place keep(std::string_view text) {
    const Place place{text_.data() + text_.size()};
    text_ += text;
    return place;
  }

 private:
  Job& job_;
  std::string text_;
};

class SortedStream {
 public:
  // Whether racon trims depends on the mean length of all reads. The first have to stand for them.
  SortedStream(Job& job, AlignedReads& reads, AlignedRead first)
      : job_(job), reads_(reads), divider_(job), ahead_(std::move(first)) {
    constexpr std::int64_t kSampleBases = 2'000'000;
    for (AlignedRead read; reads.read_bases() < kSampleBases && reads.next(read);)
      sample_.push_back(read);
    job.trim = job.trims_reads(reads.read_count(), reads.read_bases());
  }

  std::optional<Part> next(PartSize size) {
    const Timed timed{job_.summary.seconds.load_overlaps};
    std::optional<Part> part;
    while (!part && divider_.next_window() < job_.share.end) {
      part = divider_.add_block(read_block(), size);
    }
    if (!part) part = divider_.finish();
    // A worker is about to read the batch, which then must not grow.
    batch_.reset();
    starting_.clear();
    // The rest belongs to other processes, but is counted here too.
    while (!part && has_ahead_) advance();
    reads_.require_fit();
    return part;
  }

 private:
  void advance() {
    if (sample_.empty()) {
      has_ahead_ = reads_.next(ahead_);
    } else {
      ahead_ = std::move(sample_.front());
      sample_.pop_front();
    }
  }

  // The reads that the next block is the first to need.
  const std::vector<Listed>& read_block() {
    starting_.clear();
    for (; has_ahead_ && job_.windows_needing(ahead_.overlap).begin <= divider_.next_window();
         advance()) {
      if (is_in_share(job_, ahead_.overlap)) list(ahead_);
    }
    return starting_;
  }

  void list(const AlignedRead& read) {
    constexpr std::size_t kBatchBytes = 1 << 20;
    const std::size_t bytes = 2 * read.aligned_bases().size();
    if (!batch_ || batch_->room() < bytes) {
      batch_ = std::make_shared<StreamedBatch>(job_, std::max(bytes, kBatchBytes));
    }
    Sequence text = read.text();
    text.bases = batch_->keep(read.aligned_bases());
    text.qualities = batch_->keep(read.aligned_qualities());
    // A read that two processes need is counted by the one that has its middle.
    const WindowRange windows = job_.windows_of(read.overlap);
    const std::int64_t middle = windows.begin + windows.size() / 2;
    const bool is_counted =
        read.stands_for_read && middle >= job_.share.begin && middle < job_.share.end;
    starting_.push_back({&add_evidence(job_, read, text, is_counted, *batch_), batch_});
  }

  Job& job_;
  AlignedReads& reads_;
  Divider divider_;
  AlignedRead ahead_;
  bool has_ahead_ = true;
  std::deque<AlignedRead> sample_;  // Those after it that have been read.
  std::shared_ptr<StreamedBatch> batch_;
  std::vector<Listed> starting_;
};

}  // namespace

PolishSummary polish_alignments_form(Request& request, const Inputs& inputs,
                                     const PolishSink& sink) {
  Round round{request};
  Job& job = round.job();
  job.names = inputs.names();
  job.has_alignments = job.has_oriented_reads = job.counts_changes = true;
  JobBuilder builder{job};
  io::InputWarnings endings;
  load_draft(job, builder, inputs.draft, inputs.reference, request.threads(), endings);
  if (const auto text = endings.text()) job.summary.warnings.push_back(*text);
  builder.begin_overlaps(request.share(), inputs.alignments.is_in_memory(), "");

  std::optional<Timed> loading{job.summary.seconds.load_overlaps};
  AlignedReads reads{job, builder, inputs, request.threads()};
  AlignedRead first;
  reads.next(first);
  if (!reads.is_sorted()) {
    load_all_alignments(job, reads, first);
    loading.reset();
    return round.run(sink);
  }
  SortedStream stream{job, reads, std::move(first)};
  loading.reset();
  PolishSummary summary = round.run(sink, [&](PartSize size) { return stream.next(size); });
  if (job.trim != job.trims_reads(reads.read_count(), reads.read_bases())) {
    summary.warnings.push_back(concat(
        "the mean length of the first reads is ", job.trim ? "above" : "not above",
        " 1,000, unlike that of all, so windows were ", job.trim ? "" : "not ",
        "trimmed, unlike in racon; for racon's bytes, give the file as both READS and OVERLAPS"));
  }
  return summary;
}

}  // namespace gbio::detail::polish
