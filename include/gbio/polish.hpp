/// @file
/// Polishing a draft with reads, which may be mapped already. Link with `gbio::polish`.
///
/// Results are the same bytes on any set of devices. With racon's method they equal those of racon
/// 1.5.0 on the CPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/device.hpp"
#include "gbio/poa.hpp"
#include "gbio/span.hpp"

namespace gbio {

/// How the reads are turned into a result.
enum class PolishMethod {
  /// racon's: each window of the draft is replaced by its consensus.
  racon,
  /// Windows meet where the reads agree, a pair HMM rescores their consensus, and the draft wins
  /// doubtful sites. It trims nothing and keeps every target, run of N and uncovered region.
  accurate,
};

/// How a draft is polished. The defaults are racon's.
struct PolishOptions {
  /// From 1 to `kPoaMaxLength`.
  int window_length = 500;
  /// The least mean Phred quality of a read's part in a window.
  double quality_threshold = 10.0;
  /// The greatest share by which the two intervals of an overlap may differ in length.
  double error_threshold = 0.3;
  /// racon has linear gaps only, so others give results that it cannot.
  PoaScores scores;
  /// Cuts off the poorly covered ends of each window, if the mean read length is above 1,000.
  bool trim = true;
  /// Keeps all overlaps of a read instead of its longest, and appends `r` to each name.
  bool fragment_correction = false;
  /// Also returns the targets in which no window was polished.
  bool include_unpolished = false;
  /// Bytes of host memory to stay within; 0 means no cap. It never changes the results.
  std::size_t memory_budget = 0;
  /// Called on the calling thread with the windows done so far in this round, and their total. An
  /// exception from it ends the job.
  std::function<void(std::int64_t done, std::int64_t total)> progress;
  /// Without one, `polish` takes racon's, and the other functions the accurate method.
  std::optional<PolishMethod> method = {};
  /// Returns a quality for each base. It needs the accurate method.
  bool qualities = false;
  /// Lists the changes to each target. It needs the accurate method.
  bool changes = false;
  /// How often `polish_with_reads` maps and polishes, each time from the last result.
  int rounds = 1;
  /// For `polish_with_reads`: "map-ont", "map-hifi" or "map-pb". Without one, the reads decide.
  std::string preset = {};
};

/// Local files or pipes, each plain, gzip, bgzip, zstd, xz or bzip2; "-" is standard input. Formats
/// are known by content.
struct PolishFiles {
  std::string reads;     ///< FASTA, FASTQ, BAM or CRAM, or a folder of such files.
  std::string overlaps;  ///< PAF, MHAP, SAM, BAM or CRAM, of the reads against the draft.
  std::string draft;     ///< FASTA, FASTQ or GFA. Its sequences are the targets.
  /// Further files or folders of reads.
  std::vector<std::string> more_reads = {};
  /// The FASTA that a CRAM of aligned reads was made with, if that is not the draft.
  std::string reference = {};
};

/// A read or a target in the caller's memory. Bases are folded to upper case.
struct PolishSequence {
  std::string_view name;  ///< May be empty. A read named like a target is that target.
  std::string_view bases;
  std::string_view qualities = {};  ///< Empty, or one Phred+33 byte for each base.
};

/// Half-open intervals on the forward strands of a read and a target, as in PAF.
struct PolishOverlap {
  std::int64_t read = 0;  ///< An index into the reads.
  std::int32_t read_begin = 0;
  std::int32_t read_end = 0;
  std::int64_t target = 0;  ///< An index into the draft.
  std::int32_t target_begin = 0;
  std::int32_t target_end = 0;
  bool reverse = false;  ///< Whether the read's reverse complement is what matches.
};

/// A job in the caller's memory. A read's overlaps should be adjacent, as mappers write them.
struct PolishData {
  Span<const PolishSequence> reads;
  Span<const PolishOverlap> overlaps;
  Span<const PolishSequence> draft;
};

/// A read and its alignment in the caller's memory, as in a record of SAM.
struct PolishAlignment {
  std::int64_t target = 0;    ///< An index into the draft.
  std::int32_t position = 0;  ///< Of the first aligned base of the target, from 0.
  std::string_view cigar;
  std::string_view bases;  ///< On the target's strand, with soft clips and without hard ones.
  std::string_view qualities = {};  ///< Empty, or one Phred+33 byte for each base.
  bool reverse = false;             ///< Whether the reverse complement is what was sequenced.
};

/// A place where the result differs from the draft. As in VCF, a pure insertion or deletion also
/// has the base before it, so neither sequence is empty.
struct PolishChange {
  std::int64_t position = 0;  ///< In the draft, from 0.
  std::string draft;
  std::string polished;
  int quality = 0;  ///< The Phred score of the chance that the draft was right.
};

/// What became of a target.
struct PolishedSequence {
  std::int64_t target = 0;  ///< Its index in the draft.
  std::string name;
  std::string bases;
  std::int64_t overlaps = 0;  ///< Those that passed the filters.
  std::int64_t windows = 0;
  std::int64_t polished_windows = 0;  ///< Those with two layers or more.
  std::int64_t draft_length = 0;
  std::string qualities = {};  ///< With `PolishOptions::qualities`, a Phred+33 byte for each base.
  std::vector<PolishChange> changes = {};  ///< With `PolishOptions::changes`, in order.

  /// racon's FASTA header without the `>`, as in "contig1 LN:i:47676 RC:i:181 XC:f:1.000000".
  std::string header() const;
};

/// Receives the results in the draft's order, on the calling thread. An exception ends the job.
using PolishSink = std::function<void(PolishedSequence)>;

/// What a job did. In each group, the counts after `total` add up to it. They are those of the last
/// round, while times, routes, parts and trimmed bases are sums over all rounds.
struct PolishSummary {
  struct Reads {
    std::int64_t total = 0;
    std::int64_t used = 0;
    std::int64_t without_overlap = 0;    ///< No overlap joins them to a target.
    std::int64_t overlaps_filtered = 0;  ///< None of their overlaps was used.
    std::int64_t low_quality = 0;        ///< No layer was used, and some failed on quality.
    std::int64_t too_short = 0;          ///< No layer was long enough.
  } reads;

  struct Overlaps {
    std::int64_t total = 0;
    std::int64_t used = 0;
    std::int64_t unknown_read = 0;
    std::int64_t unknown_target = 0;
    std::int64_t uneven = 0;       ///< Above the error threshold.
    std::int64_t self = 0;         ///< Of a sequence with itself.
    std::int64_t not_longest = 0;  ///< Another overlap of the read was at least as long.
    /// Of `polish_with_alignments`: without bases, or for the accurate method also secondary,
    /// spliced, or marked as a duplicate or as failed.
    std::int64_t unsuitable = 0;
  } overlaps;

  /// A layer is the part of a read that an overlap puts in one window.
  struct Layers {
    std::int64_t total = 0;
    std::int64_t used = 0;
    std::int64_t too_short = 0;
    std::int64_t low_quality = 0;
  } layers;

  /// Of windows or of targets. A target is polished if any of its windows is.
  struct Coverage {
    std::int64_t total = 0;
    std::int64_t polished = 0;
    std::int64_t unpolished = 0;
  } windows, targets;

  /// Loading comes first, and then polishing. The stages of polishing overlap each other, and their
  /// times are sums over all workers.
  struct Seconds {
    double load_draft = 0;
    double load_overlaps = 0;
    double load_reads = 0;
    double polish = 0;
    double fetch = 0;
    double align = 0;
    double cut = 0;
    double consensus = 0;
    double write = 0;
    double rescore = 0;
    double map = 0;  ///< In the first round, this includes the loading of the reads.
  } seconds;

  /// For each device given, the routes that its windows took.
  std::vector<PoaCounts> devices;
  /// The parts into which the draft was divided.
  std::int64_t parts = 0;
  /// What went to a temporary file.
  std::int64_t spooled_bytes = 0;
  /// Where racon's rules damage a sequence or waste the input, with a count and the remedy. A clean
  /// job has none, so show them to the user.
  std::vector<std::string> warnings;
  /// An estimate of the draft's bases that were cut because few reads cover them.
  std::int64_t trimmed_bases = 0;
  /// For each round, the bases that it replaced, inserted or deleted. `polish` does not count them
  /// for racon's method, and leaves this empty.
  std::vector<std::int64_t> changed_bases;
  /// The preset with which `polish_with_reads` mapped.
  std::string preset;
};

/// Polishes a draft, and passes each finished target to `sink` while the rest is under way.
///
/// @param devices  At least one. They share the draft, each with its own number of host threads.
/// @throws InvalidArgument naming the option that is wrong, or, if the job cannot keep to the
///         memory budget, a budget that it can keep to.
/// @throws OutOfMemory naming a window whose matrices fit neither a GPU nor the budget. `sink` may
///         then have had earlier targets.
/// @throws FileError naming the file and the record, if the input is malformed or inconsistent, was
///         mapped to another draft, or has no usable overlap. `sink` has then not been called.
/// @throws DeviceError if a GPU fails.
PolishSummary polish(const std::vector<Device>& devices, const PolishFiles& files,
                     const PolishSink& sink, const PolishOptions& options = {});

/// The same for a job in memory, which is not copied. Bad input is an InvalidArgument.
PolishSummary polish(const std::vector<Device>& devices, const PolishData& data,
                     const PolishSink& sink, const PolishOptions& options = {});

/// Maps long reads to the draft and polishes it, `options.rounds` times. `changes` refer to the
/// draft that was given. With racon's method, the result is that of minimap2 2.24 and racon
/// together.
///
/// `draft`, `reads` and `reference` are as in `PolishFiles`, and the rest as for `polish`. Reads
/// that look like short ones are refused, unless the options name a preset.
PolishSummary polish_with_reads(const std::vector<Device>& devices, const std::string& draft,
                                const std::vector<std::string>& reads, const PolishSink& sink,
                                const PolishOptions& options = {},
                                const std::string& reference = {});

/// The same for a job in memory. The reads are not copied.
PolishSummary polish_with_reads(const std::vector<Device>& devices,
                                Span<const PolishSequence> draft, Span<const PolishSequence> reads,
                                const PolishSink& sink, const PolishOptions& options = {});

/// Polishes a draft with the reads in a SAM, BAM or CRAM file of alignments to it. The rest is as
/// for `polish`.
///
/// A file that is sorted by position is polished while it is read, and takes no memory for each
/// read. `sink` may then have had earlier targets when a fault in the file is found.
PolishSummary polish_with_alignments(const std::vector<Device>& devices, const std::string& draft,
                                     const std::string& alignments, const PolishSink& sink,
                                     const PolishOptions& options = {},
                                     const std::string& reference = {});

/// The same for a job in memory, which is not copied. Each alignment counts as a read of its own.
PolishSummary polish_with_alignments(const std::vector<Device>& devices,
                                     Span<const PolishSequence> draft,
                                     Span<const PolishAlignment> alignments, const PolishSink& sink,
                                     const PolishOptions& options = {});

}  // namespace gbio
