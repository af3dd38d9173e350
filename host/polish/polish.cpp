#include "gbio/polish.hpp"

#include <charconv>
#include <cmath>
#include <cstring>
#include <optional>
#include <sstream>
#include <utility>

#include "host/io/error.hpp"
#include "host/polish/forecast.hpp"
#include "host/polish/load.hpp"
#include "host/polish/peers.hpp"
#include "host/polish/pipeline.hpp"
#include "host/polish/warnings.hpp"

namespace gbio {
namespace detail::polish {
namespace {

void validate(const std::vector<Device>& devices, const PolishSink& sink,
              const PolishOptions& options) {
  if (devices.empty()) refuse("polish", "devices is empty");
  if (!sink) refuse("polish", "sink is empty");
  if (options.window_length < 1 || options.window_length > kPoaMaxLength) {
    refuse("polish", "window_length is ", options.window_length, ", outside 1 to ", kPoaMaxLength);
  }
  if (std::isnan(options.quality_threshold)) refuse("polish", "quality_threshold is not a number");
  if (std::isnan(options.error_threshold)) refuse("polish", "error_threshold is not a number");
  // An empty call checks the scores before the files are loaded.
  try {
    poa_consensus(Context{Device::cpu(1)}, {}, {.scores = options.scores});
  } catch (const InvalidArgument& error) {
    const std::string_view message = error.what();
    refuse("polish", message.substr(message.find(": ") + 2));
  }
  if (options.method != PolishMethod::accurate && (options.qualities || options.changes)) {
    refuse("polish", options.qualities ? "qualities" : "changes", " needs the accurate method");
  }
}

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
    job_.summary.changed_bases += piece.counts.changed_bases;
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

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
T from_bytes(const std::string& message) {
  T value{};
  std::memcpy(&value, message.data(), std::min(sizeof value, message.size()));
  return value;
}

// A hash of the options, the targets and the overlaps, which is the same for every share.
std::size_t fingerprint(const Job& job) {
  std::size_t hash = 0;
  const auto add = [&hash](const auto&... values) {
    ((hash = hash * 1099511628211 + std::hash<std::string_view>{}(bytes_of(values))), ...);
  };
  const PolishOptions& options = job.options;
  add(options.window_length, options.quality_threshold, options.error_threshold,
      options.scores.match, options.scores.mismatch, options.scores.gap, job.trim,
      options.fragment_correction, options.include_unpolished, options.method, options.qualities,
      options.changes, job.reads.size());
  for (const Target& target : job.targets) {
    add(std::hash<std::string>{}(target.name), target.sequence.length);
  }
  for (const Overlap& overlap : job.overlaps) {
    add(overlap.read, overlap.read_length, overlap.read_begin, overlap.read_end, overlap.target,
        overlap.target_begin, overlap.target_end, overlap.reverse);
  }
  return hash;
}

void require_same_job(const Job& job, Peers& peers) {
  const std::size_t mine = fingerprint(job);
  if (peers.share().index != 0) return peers.send(bytes_of(mine));
  for (int from = 1; from < peers.share().count; ++from) {
    if (from_bytes<std::size_t>(peers.receive(from)) == mine) continue;
    throw FileError(concat("rank ", from, " has other input files or options; ",
                           "for a separate job in each rank, use --no-mpi"));
  }
}

struct ShareHeader {
  std::int64_t pieces;
  PolishSummary::Layers layers;
};

std::string text_of(const std::vector<PolishChange>& changes) {
  std::string text;
  for (const PolishChange& change : changes) {
    text +=
        concat(change.position, ' ', change.draft, ' ', change.polished, ' ', change.quality, ' ');
  }
  return text;
}

std::vector<PolishChange> changes_in(const std::string& text) {
  std::istringstream words{text};
  words.imbue(std::locale::classic());
  words.exceptions(std::ios::badbit);
  std::vector<PolishChange> changes;
  for (PolishChange next; words >> next.position >> next.draft >> next.polished >> next.quality;) {
    changes.push_back(next);
  }
  return changes;
}

void send_share(const Job& job, const std::vector<Piece>& pieces, Peers& peers) {
  peers.send(bytes_of(ShareHeader{std::ssize(pieces), job.summary.layers}));
  peers.send({reinterpret_cast<const char*>(job.fates.data()), job.fates.size()});
  for (const Piece& piece : pieces) {
    peers.send(bytes_of(piece.counts));
    peers.send(piece.bases);
    peers.send(piece.qualities);
    peers.send(text_of(piece.changes));
  }
}

void receive_share(Job& job, int from, Peers& peers, Assembler& assembler) {
  const auto header = from_bytes<ShareHeader>(peers.receive(from));
  job.summary.layers += header.layers;
  const std::string fates = peers.receive(from);
  for (std::size_t read = 0; read < fates.size(); ++read) job.fates[read] |= fates[read];
  for (std::int64_t index = 0; index < header.pieces; ++index) {
    assembler.add({from_bytes<Piece::Counts>(peers.receive(from)), peers.receive(from),
                   peers.receive(from), changes_in(peers.receive(from))});
  }
}

void complete_summary(Job& job) {
  PolishSummary& summary = job.summary;
  summary.targets.total = std::ssize(job.targets);
  for (PolishSummary::Coverage* counts : {&summary.windows, &summary.targets}) {
    counts->unpolished = counts->total - counts->polished;
  }
  PolishSummary::Reads& reads = summary.reads;
  reads.without_overlap = reads.total - std::ssize(job.fates);
  for (const std::uint8_t fate : job.fates) {
    ++(fate >= kLayerUsed     ? reads.used
       : fate >= kLowQuality  ? reads.low_quality
       : fate >= kOverlapUsed ? reads.too_short
       : fate >= kHasOverlap  ? reads.overlaps_filtered
                              : reads.without_overlap);
  }
}

int count_threads(const std::vector<Device>& devices) {
  int threads = 0;
  for (const Device& device : devices) threads += device.threads();
  return threads;
}

PolishSummary run(std::vector<Device> devices, const PolishSink& sink, const PolishOptions& options,
                  Peers* peers, const Reconsider& reconsider,
                  const std::function<void(Job&)>& load) {
  validate(devices, sink, options);
  Job job{options, Budget::within_limits(options.memory_budget, count_threads(devices))};
  std::optional<Pipeline> pipeline{std::in_place, devices, job.budget};
  load(job);

  // The first process holds a target until it is whole. The others hold all their results.
  const Share share = peers != nullptr ? peers->share() : Share{};
  const std::int64_t held =
      share.index == 0 ? job.longest_target : job.share.size() * options.window_length;
  job.budget.take((held + held / 8) * (1 + (options.qualities ? 1 : 0) + (options.changes ? 1 : 0)),
                  "the output");
  require_working_memory(job, devices);
  if (peers != nullptr) require_same_job(job, *peers);
  if (reconsider) devices = reconsider(job);
  if (reconsider && devices.front().backend() == Backend::gpu) {
    pipeline.emplace(devices, job.budget);
    require_working_memory(job, devices);
  }

  Assembler assembler{job, sink};
  std::vector<Piece> pieces;
  std::int64_t done = 0;
  if (options.progress) options.progress(done, job.share.size());
  const auto emit = [&](Piece piece) {
    done += piece.counts.windows;
    share.index == 0 ? assembler.add(piece) : pieces.push_back(std::move(piece));
    if (options.progress) options.progress(done, job.share.size());
  };
  try {
    pipeline->run(job, emit);
  } catch (const OutOfMemory& error) {
    if (options.memory_budget == 0 || error.code() != 0) throw;
    const auto bytes = static_cast<std::int64_t>(error.bytes());
    throw OutOfMemory(concat(error.what(), ". To be sure to fit, the job needs at least ",
                             mib_for_matrices(job, devices, bytes), " MiB"),
                      error.bytes());
  }

  if (share.index == 0) {
    for (int from = 1; from < share.count; ++from) receive_share(job, from, *peers, assembler);
    assembler.finish_before(std::ssize(job.targets));
  } else {
    send_share(job, pieces, *peers);
  }
  complete_summary(job);
  if (share.index == 0) assembler.findings().warn(job);
  return std::move(job.summary);
}

}  // namespace

PolishSummary polish_files(const std::vector<Device>& devices, const PolishFiles& paths,
                           const PolishFiles& names, const PolishSink& sink,
                           const PolishOptions& options, Peers* peers,
                           const Reconsider& reconsider) {
  return run(devices, sink, options, peers, reconsider, [&](Job& job) {
    const PolishFiles files = expand_folders(paths, job.summary.warnings);
    check_distinct(files);
    load_files(job, files, names.draft.empty() ? display_names(files) : names,
               peers != nullptr ? peers->share() : Share{}, count_threads(devices));
  });
}

}  // namespace detail::polish

std::string PolishedSequence::header() const {
  const double share = windows > 0 ? static_cast<double>(polished_windows) / windows : 0;
  char digits[32];
  const auto end =
      std::to_chars(digits, digits + sizeof digits, share, std::chars_format::fixed, 6);
  return name + " LN:i:" + std::to_string(bases.size()) + " RC:i:" + std::to_string(overlaps) +
         " XC:f:" + std::string{digits, end.ptr};
}

PolishSummary polish(const std::vector<Device>& devices, const PolishFiles& files,
                     const PolishSink& sink, const PolishOptions& options) {
  return detail::polish::polish_files(devices, files, {}, sink, options, nullptr);
}

PolishSummary polish(const std::vector<Device>& devices, const PolishData& data,
                     const PolishSink& sink, const PolishOptions& options) {
  using namespace detail::polish;
  return run(devices, sink, options, nullptr, {}, [&](Job& job) {
    const Timed timed{job.summary.seconds.load_reads};
    load_data(job, data);
  });
}

}  // namespace gbio
