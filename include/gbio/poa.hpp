/// @file
/// Partial order alignment (POA) consensus of windows in host memory.
///
/// Results equal those of spoa through racon's window step, byte for byte, on every back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/context.hpp"
#include "gbio/poa_graph.hpp"
#include "gbio/score_matrix.hpp"
#include "gbio/span.hpp"

namespace gbio {

/// The longest sequence that POA takes.
constexpr std::int64_t kPoaMaxLength = 1 << 22;
/// The greatest weight of a base.
constexpr std::uint32_t kPoaMaxWeight = 0x7FFFFFFF;

/// Alignment scores, each from -128 to 127, or with `PoaOptions::plain` from -32,768 to 32,767. No
/// gap score may be positive. The defaults are racon's.
///
/// As in spoa, a gap of k bases scores
/// - k * gap if `gap >= extend` (linear gaps),
/// - else gap + (k - 1) * extend if `gap <= gap2` or `extend >= extend2` (affine gaps),
/// - else the greater of that and gap2 + (k - 1) * extend2 (convex gaps).
struct PoaScores {
  int match = 3;
  int mismatch = -5;
  int gap = -4;
  std::optional<int> extend = {};   ///< `gap` if absent.
  std::optional<int> gap2 = {};     ///< `gap` if absent.
  std::optional<int> extend2 = {};  ///< `extend` if absent.
};

/// Which parts of a sequence and of the graph an alignment must cover.
enum class PoaMode : std::int32_t {
  global,       ///< All of the sequence, and the graph from a start to an end.
  local,        ///< The best-scoring part of each.
  semi_global,  ///< As in spoa: the graph's start and the sequence's end are free.
};

/// How windows are turned into consensus sequences.
struct PoaOptions {
  PoaScores scores;
  /// Cuts off both ends of the consensus where fewer than half the layers cover it, as racon does.
  bool trim = false;
  /// Uses only the first so many layers of a window, besides its backbone; 0 means all of them.
  std::int64_t max_depth = 0;
  PoaMode mode = PoaMode::global;
  /// Takes a window as a plain group of sequences, as spoa's command does: spans are ignored, fewer
  /// than three sequences are aligned too, and any or all sequences may be empty.
  bool plain = false;
  /// Aligns each layer's reverse complement too, and takes it if it scores higher. As in spoa,
  /// IUPAC codes other than N, S and W then enter the graph in upper case, and U as T.
  bool either_strand = false;
  /// Drops each base of the consensus that fewer sequences agree with, after any trimming.
  std::int64_t min_coverage = 0;
  /// Returns each window's graph, from which its multiple sequence alignment follows.
  bool graph = false;
  /// Lets a GPU align layers of 1,024 bases or more within a band of 128 columns that follows the
  /// best scores. This is for long, similar sequences in global mode, and may change the result.
  /// A layer whose traceback needs a cell beyond the band is aligned again in full. The CPU is
  /// always exact. It is refused together with `either_strand` or `matrix`.
  bool banded = false;
  /// Scores each pair in place of `scores.match` and `scores.mismatch`. A sequence's base picks the
  /// row, and a node's the column. Only equal bytes share a node, whatever they score.
  std::optional<ScoreMatrix> matrix = {};
  /// As `min_coverage`, but as a share, from 0 to 1, of the sequences that each window uses. The
  /// count is rounded up.
  double min_coverage_share = 0;
  /// As `min_coverage`, but empty or with a count for each window. The highest of the three holds.
  /// It lies where the windows do: for `Poa`, in the device's memory. `PoaBatch` refuses it.
  Span<const std::int64_t> min_coverages = {};
};

/// The half-open interval of the backbone that a layer covers. {0, 0} means all of it.
struct PoaSpan {
  std::int32_t begin = 0;
  std::int32_t end = 0;
};

/// A backbone or a layer. It refers to the caller's memory.
///
/// Bases are bytes: case matters, and N matches only N. A base weighs its entry in `weights` if
/// there are any, else its quality byte minus 33 if there are any, else `weight`.
struct PoaSequence {
  std::string_view bases;
  std::string_view qualities = {};         ///< Empty, or one Phred+33 byte for each base.
  PoaSpan span = {};                       ///< Ignored for the backbone.
  Span<const std::uint32_t> weights = {};  ///< Empty, or one for each base.
  std::uint32_t weight = 1;
};

/// A backbone, which must not be empty, and then the layers in the order in which they are aligned.
/// Empty layers are ignored. With fewer than two layers, the consensus is the backbone.
using PoaWindow = std::vector<PoaSequence>;

/// What became of a window.
enum class PoaStatus : std::int32_t {
  ok,
  /// The window needs more memory than there is.
  out_of_memory,
  /// Device views only: an offset, span, quality or weight is out of range.
  invalid_input,
  /// Device views only: the consensus is longer than its slot.
  output_too_small,
  /// Device views only: a sequence or the graph is larger than the call was planned for.
  too_large,
  /// Device views only: scores or weights add up to more than the kernel's integers hold.
  overflow,
};

/// As in "out of memory".
const char* to_string(PoaStatus status);

/// Where a window was computed. Every route gives the same bytes.
enum class PoaRoute : std::int32_t {
  gpu,        ///< On the GPU, at the first attempt.
  gpu_retry,  ///< On the GPU, again with more room.
  cpu,        ///< On the host: its context is a CPU one, or no kernel could finish it.
};

/// The result of one window. Unless the status is `ok`, consensus and coverage are empty.
struct PoaResult {
  PoaStatus status = PoaStatus::ok;
  PoaRoute route = PoaRoute::cpu;
  std::string consensus;
  /// For each base of the consensus, the number of sequences that pass through its column.
  std::vector<std::uint32_t> coverage;
  /// The sequences that went into the consensus, the backbone included.
  std::int64_t sequences_used = 0;
  /// The size of all its alignment matrices: graph nodes times bases, summed over the layers and
  /// the strands tried.
  std::int64_t cells = 0;
  /// With `out_of_memory`, a budget below which the window cannot finish.
  std::size_t bytes_needed = 0;
  /// Null unless `PoaOptions::graph` is set and the status is `ok`.
  std::shared_ptr<const PoaGraph> graph;
  /// With `PoaOptions::banded`, whether a layer needed a cell beyond the band. The sequences may
  /// then differ too much for the band to be trusted on the other layers.
  bool touched_band_edge = false;
};

/// How many windows took each route.
struct PoaCounts {
  std::int64_t gpu = 0;
  std::int64_t gpu_retry = 0;
  std::int64_t cpu = 0;
  std::int64_t failed = 0;  ///< Those whose status is not `ok`, which are in no other count.

  /// Counts these results too.
  PoaCounts& add(Span<const PoaResult> results);
};

/// Computes the consensus of any number of windows, and returns the results in their order.
///
/// The call sizes its own batches, and overlaps packing, copies and kernels. The context keeps the
/// memory for the next call, until `Context::release_memory`.
///
/// @param memory_budget  Bytes of device memory, or on a CPU context of alignment matrices, to stay
///                       within; 0 chooses from what is free.
/// @throws InvalidArgument naming the option, or the window and sequence, that is wrong.
std::vector<PoaResult> poa_consensus(const Context& ctx, Span<const PoaWindow> windows,
                                     const PoaOptions& options = {}, std::size_t memory_budget = 0);

/// A reusable batch of windows that is filled, generated in the background, and read.
///
/// One thread at a time may use a batch. Different batches run at once.
class PoaBatch {
 public:
  /// @param memory_budget  Bytes of the device's memory to stay within, at least 1 MiB.
  /// @throws InvalidArgument if the budget or an option is out of range.
  PoaBatch(const Device& device, std::size_t memory_budget, const PoaOptions& options = {});
  ~PoaBatch();
  PoaBatch(PoaBatch&& other) noexcept;
  PoaBatch& operator=(PoaBatch&& other) noexcept;

  /// Unique within the process.
  std::uint64_t id() const;

  /// Copies a window into the batch. Returns false, and adds nothing, if the batch is full.
  /// An empty batch takes any window.
  /// @throws InvalidArgument if the window is malformed, or if `generate` has been called.
  bool add_window(const PoaWindow& window);

  bool has_windows() const;
  /// The number of windows added.
  std::int64_t size() const;

  /// Starts computing the consensus of every window, and returns.
  void generate();

  /// Waits for `generate` and returns a result for each window, valid until `reset`.
  /// @throws InvalidArgument if `generate` has not been called.
  const std::vector<PoaResult>& results();

  /// Waits for any work, and empties the batch. It keeps its memory.
  void reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gbio
