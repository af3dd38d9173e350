/// @file
/// POA consensus of windows that are already in the memory of a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gbio/poa.hpp"
#include "gbio/routine.hpp"
#include "gbio/sequences.hpp"
#include "gbio/span.hpp"
#include "gbio/uploaded_text.hpp"

namespace gbio {

/// Windows as ragged arrays. The rules of `PoaWindow` and `PoaSequence` apply, except that a GPU
/// checks the qualities and weights only of sequences that enter the graph.
struct PoaInput {
  /// Window w has the sequences from `window_offsets[w]` up to `window_offsets[w + 1]`.
  Span<const std::int64_t> window_offsets;
  /// Sequence s has the bases from `sequence_offsets[s]` up to `sequence_offsets[s + 1]`.
  Span<const std::int64_t> sequence_offsets = {};
  Span<const char> bases = {};
  Span<const char> qualities = {};         ///< Empty, or one Phred+33 byte for each base.
  Span<const std::uint32_t> weights = {};  ///< Empty, or one for each base. They outrank qualities.
  Span<const PoaSpan> spans = {};          ///< Empty, or one for each sequence.
  /// Takes the place of `sequence_offsets` and `bases`, which must then be empty, for sequences
  /// that lie anywhere in a text. Qualities and weights are laid out like that text.
  SequenceBatch sequences = {};
};

/// What became of one window. The fields mean what those of `PoaResult` do.
struct PoaOutcome {
  PoaStatus status = PoaStatus::ok;
  /// The length of the consensus, if the status is `ok` or `output_too_small`.
  std::int32_t length = 0;
  std::int32_t sequences_used = 0;
  bool touched_band_edge = false;
  std::int64_t cells = 0;
};

/// Where the results go. Nothing is written outside a window's slot.
struct PoaOutput {
  /// The slot of window w reaches from `offsets[w]` up to `offsets[w + 1]`.
  Span<const std::int64_t> offsets;
  Span<char> consensus;
  Span<PoaOutcome> outcomes;          ///< One for each window.
  Span<std::uint32_t> coverage = {};  ///< Empty, or as long as `consensus`.
};

/// The sizes that scratch memory is planned for, since the host cannot read the windows. A window
/// that exceeds them gets the status `too_large`. A CPU context has no such limits.
struct PoaLimits {
  /// The longest sequence.
  std::int64_t max_length = 1024;
  /// The nodes of a graph; 0 stands for 4 times `max_length`. The room for edges, and for those
  /// that skip many nodes, follows from this, so many long gaps can call for a higher value.
  std::int64_t max_nodes = 0;
  /// Fewer windows run at once to stay within this. 0 stands for a quarter of the device's memory,
  /// or what one window needs if that is more.
  std::size_t max_scratch_bytes = 0;
};

namespace detail {

/// What a GPU records for `poa_consensus` to build graphs from. The arrays are laid out like the
/// bases, the consensus and the sequences. A consensus that does not fill its slot ends with -1.
struct PoaTrace {
  std::int32_t* nodes = nullptr;
  std::int32_t* partners = nullptr;
  std::int32_t* consensus = nullptr;
  std::uint8_t* reversed = nullptr;
};

}  // namespace detail

/// The consensus of each window, enqueued on the context's stream. It can be captured in a graph.
///
/// A window that the kernel cannot finish gets a status, and is never handed to the CPU.
/// `PoaOptions::graph` is refused; use `poa_consensus` for graphs.
class Poa final : public Routine {
 public:
  Poa(const PoaInput& input, const PoaOutput& output, const PoaOptions& options = {},
      const PoaLimits& limits = {})
      : input_(input), output_(output), options_(options), limits_(limits) {}
  /// Internal: with a trace, `PoaOptions::graph` is accepted. Packed bases hold their weights too.
  Poa(const PoaInput& input, const PoaOutput& output, const PoaOptions& options,
      const PoaLimits& limits, const detail::PoaTrace& trace, bool has_packed_bases = false)
      : input_(input),
        output_(output),
        options_(options),
        limits_(limits),
        trace_(trace),
        has_packed_bases_(has_packed_bases) {}

  void validate() const override;
  TuningKey classify() const override;
  Params default_params(const DeviceInfo& device) const override;
  std::vector<Params> variants(const DeviceInfo& device) const override;
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const override;
  void plan(const Params& params, Plan& plan) const override;
  void run_cpu(const Context& ctx) const override;

 private:
  PoaInput input_;
  PoaOutput output_;
  PoaOptions options_;
  PoaLimits limits_;
  detail::PoaTrace trace_;
  bool has_packed_bases_ = false;
};

/// `poa_consensus` for windows whose bases and qualities are on the GPU already.
///
/// A window needs no upload if each of its sequences lies in `bases`, and has its qualities at the
/// same offset in `qualities`; if that is empty, each base must weigh 1. `PoaOptions::graph` always
/// needs one.
std::vector<PoaResult> poa_consensus_uploaded(const Context& ctx, Span<const PoaWindow> windows,
                                              const UploadedText& bases,
                                              const UploadedText& qualities,
                                              const PoaOptions& options = {},
                                              std::size_t memory_budget = 0);

}  // namespace gbio
