#include "host/polish/round.hpp"

#include <utility>

#include "host/polish/forecast.hpp"
#include "host/polish/warnings.hpp"

namespace gbio::detail::polish {
namespace {

// Joins pieces, which come in order, into whole targets.
class Assembler {
 public:
  Assembler(Job& job, const PolishSink& sink) : job_(job), sink_(sink) {}

  void add(const Piece& piece) {
    const Timed timed{job_.summary.seconds.write};
    finish_before(piece.counts.target);
    // Room that is never touched costs nothing, while growing would hold two copies.
    if (current_.windows == 0 && piece.counts.windows < job_.targets[piece.counts.target].windows) {
      current_.bases.reserve(job_.targets[piece.counts.target].sequence.length / 4 *
                             std::size_t{5});
    }
    current_.bases += piece.bases;
    current_.qualities += piece.qualities;
    current_.changes.insert(current_.changes.end(), piece.changes.begin(), piece.changes.end());
    if (job_.counts_changes) job_.summary.changed_bases.back() += piece.counts.changed_bases;
    harm_ += piece.counts.harm;
    current_.windows += piece.counts.windows;
    current_.polished_windows += piece.counts.polished_windows;
    if (current_.windows == job_.targets[piece.counts.target].windows)
      finish_before(piece.counts.target + 1);
  }

  // A target without bases has no pieces.
  void finish_before(std::int64_t end) {
    while (current_.target < end) {
      PolishedSequence done = std::exchange(current_, {.target = current_.target + 1});
      job_.summary.windows.polished += done.polished_windows;
      job_.summary.targets.polished += done.polished_windows > 0 ? 1 : 0;
      const Target& target = job_.targets[done.target];
      const bool is_dropped =
          done.polished_windows == 0 && !job_.options.include_unpolished && !job_.is_accurate();
      findings_.add(target, std::exchange(harm_, {}), is_dropped);
      if (is_dropped) continue;
      done.name = job_.options.fragment_correction ? target.name + 'r' : target.name;
      done.draft_length = target.sequence.length;
      done.overlaps = target.overlaps;
      sink_(std::move(done));
    }
  }

  const ResultFindings& findings() const { return findings_; }

 private:
  Job& job_;
  const PolishSink& sink_;
  PolishedSequence current_;
  Harm harm_;  // Of the current target.
  ResultFindings findings_;
};

void complete_summary(Job& job) {
  PolishSummary& summary = job.summary;
  summary.targets.total = std::ssize(job.targets);
  for (PolishSummary::Coverage* counts : {&summary.windows, &summary.targets}) {
    counts->unpolished = counts->total - counts->polished;
  }
  PolishSummary::Reads& reads = summary.reads;
  const auto count = [&](int fate, std::int64_t more) {
    if (fate < kHasOverlap || fate >= kFurtherPiece) return;
    (fate >= kLayerUsed     ? reads.used
     : fate >= kLowQuality  ? reads.low_quality
     : fate >= kOverlapUsed ? reads.too_short
                            : reads.overlaps_filtered) += more;
  };
  for (const std::uint8_t fate : job.fates) count(fate, 1);
  for (int fate = 0; fate < kFurtherPiece; ++fate) count(fate, job.streamed_fates[fate]);
  reads.without_overlap =
      reads.total - reads.used - reads.low_quality - reads.too_short - reads.overlaps_filtered;
}

}  // namespace

Round::Round(Request& request)
    : request_(request),
      job_(request.options,
           Budget::within_limits(request.options.memory_budget, request.threads())),
      pipeline_(std::in_place, request.devices, job_) {}

const std::vector<Device>& Round::settle_devices() {
  std::vector<Device>& devices = request_.devices;
  if (!request_.reconsider) return devices;
  devices = std::exchange(request_.reconsider, {})(job_);
  if (devices.front().backend() == Backend::gpu) pipeline_.emplace(devices, job_);
  return devices;
}

void Round::require_memory() {
  // The first process holds a target until it is whole. The others hold all their results.
  const PolishOptions& options = job_.options;
  const std::int64_t held =
      request_.share().index == 0 ? job_.longest_target : job_.share.size() * options.window_length;
  job_.budget.take(
      (held + held / 8) * (1 + (options.qualities ? 1 : 0) + (options.changes ? 1 : 0)),
      "the output");
  require_working_memory(job_, request_.devices);
  if (!request_.reconsider) return;
  if (settle_devices().front().backend() == Backend::gpu)
    require_working_memory(job_, request_.devices);
}

PolishSummary Round::run(const PolishSink& sink, const PartStream& stream) {
  require_memory();
  Peers* const peers = request_.peers;
  if (peers != nullptr) require_same_job(job_, *peers);
  const Share share = request_.share();
  const PolishOptions& options = job_.options;
  if (job_.counts_changes) job_.summary.changed_bases = {0};

  Assembler assembler{job_, sink};
  std::vector<Piece> pieces;
  std::int64_t done = 0;
  if (options.progress) options.progress(done, job_.share.size());
  const auto emit = [&](Piece piece) {
    done += piece.counts.windows;
    share.index == 0 ? assembler.add(piece) : pieces.push_back(std::move(piece));
    if (options.progress) options.progress(done, job_.share.size());
  };
  try {
    pipeline_->run(job_, stream, emit);
  } catch (const OutOfMemory& error) {
    if (options.memory_budget == 0 || error.code() != 0) throw;
    const auto bytes = static_cast<std::int64_t>(error.bytes());
    throw OutOfMemory(concat(error.what(), ". To be sure to fit, the job needs at least ",
                             mib_for_matrices(job_, request_.devices, bytes), " MiB"),
                      error.bytes());
  }

  if (share.index == 0) {
    for (int from = 1; from < share.count; ++from) {
      receive_share(job_, from, *peers, [&](const Piece& piece) { assembler.add(piece); });
    }
    assembler.finish_before(std::ssize(job_.targets));
  } else {
    send_share(job_, pieces, *peers);
  }
  complete_summary(job_);
  if (share.index == 0) assembler.findings().warn(job_);
  return std::move(job_.summary);
}

}  // namespace gbio::detail::polish
