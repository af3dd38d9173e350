// The routine on device views.
#include <algorithm>

#include "gbio/poa_routine.hpp"
#include "host/poa/cpu/solver.hpp"
#include "host/poa/launch.hpp"
#include "host/poa/validate.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/operands.hpp"

namespace gbio {
namespace {

using detail::refuse;
using detail::poa::Launcher;

constexpr std::string_view kRoutine = "Poa";
// Leaves the kernel's counter room to run past the last window.
constexpr std::int64_t kMaxCount = 1 << 30;

Span<const char> text_of(const PoaInput& input) {
  return input.sequence_offsets.empty() ? input.sequences.text : input.bases;
}

std::int64_t sequence_count(const PoaInput& input) {
  return input.sequence_offsets.empty() ? input.sequences.size()
                                        : input.sequence_offsets.size() - 1;
}

// Returns the number of ranges.
std::int64_t check_offsets(std::string_view name, Span<const std::int64_t> offsets) {
  detail::Check{kRoutine}.array(name, offsets);
  if (offsets.empty() || offsets.size() > kMaxCount) {
    refuse(kRoutine, name, " has ", offsets.size(), " entries, outside 1 to ", kMaxCount);
  }
  return offsets.size() - 1;
}

bool is_range(Span<const std::int64_t> offsets, std::int64_t index, std::int64_t size) {
  return 0 <= offsets[index] && offsets[index] <= offsets[index + 1] && offsets[index + 1] <= size;
}

// Nothing, if the sequence lies outside its text.
std::optional<TextRange> read_range(const PoaInput& input, std::int64_t index) {
  const Span<const std::int64_t> offsets = input.sequence_offsets;
  if (offsets.empty()) {
    if (input.sequences.holds(index)) return input.sequences.ranges[index];
  } else if (is_range(offsets, index, input.bases.size())) {
    return TextRange{offsets[index], offsets[index + 1] - offsets[index]};
  }
  return {};
}

// Nothing, if the window is malformed.
std::optional<PoaWindow> read_window(const PoaInput& input, std::int64_t index,
                                     const PoaOptions& options) {
  if (!is_range(input.window_offsets, index, sequence_count(input))) return {};
  PoaWindow window;
  for (auto at = input.window_offsets[index]; at < input.window_offsets[index + 1]; ++at) {
    const std::optional<TextRange> range = read_range(input, at);
    if (!range) return {};
    const std::int64_t begin = range->offset;
    const std::int64_t length = range->length;
    const auto text = [&](Span<const char> all) {
      return std::string_view(all.data() + begin, length);
    };
    PoaSequence& sequence = window.emplace_back(PoaSequence{text(text_of(input))});
    if (!input.spans.empty()) sequence.span = input.spans[at];
    if (!input.weights.empty()) {
      sequence.weights = input.weights.subspan(begin, length);
    } else if (!input.qualities.empty()) {
      sequence.qualities = text(input.qualities);
    }
  }
  try {
    detail::poa::validate_window(kRoutine, window, index, options);
  } catch (const InvalidArgument&) {
    return {};
  }
  return window;
}

void write_result(const PoaResult& result, const PoaOutput& output, std::int64_t index) {
  const std::int64_t begin = output.offsets[index];
  const std::int64_t length = std::ssize(result.consensus);
  const std::int64_t fitting = std::min(length, output.offsets[index + 1] - begin);
  std::copy_n(result.consensus.begin(), fitting, output.consensus.data() + begin);
  if (!output.coverage.empty()) {
    std::copy_n(result.coverage.begin(), fitting, output.coverage.data() + begin);
  }
  output.outcomes[index] = {fitting < length ? PoaStatus::output_too_small : result.status,
                            static_cast<std::int32_t>(length),
                            static_cast<std::int32_t>(result.sequences_used), false, result.cells};
}

}  // namespace

void Poa::validate() const {
  detail::poa::validate_options(kRoutine, options_);
  if (options_.graph && trace_.consensus == nullptr) {
    refuse(kRoutine, "options.graph is set, but only poa_consensus gives graphs");
  }
  const std::int64_t windows = check_offsets("input.window_offsets", input_.window_offsets);
  const detail::Check check{kRoutine};
  check.array("input.bases", input_.bases);
  check.array("input.sequences.text", input_.sequences.text);
  check.array("input.sequences.ranges", input_.sequences.ranges);
  const bool has_offsets = !input_.sequence_offsets.empty() || !input_.bases.empty();
  if (has_offsets) check_offsets("input.sequence_offsets", input_.sequence_offsets);
  if (input_.sequences.size() > (has_offsets ? 0 : kMaxCount)) {
    refuse(kRoutine, "input.sequences has ", input_.sequences.size(), " ranges, but ",
           has_offsets ? "input.sequence_offsets is given too" : "the limit is 2^30");
  }
  check.array("input.qualities", input_.qualities, text_of(input_).size(), true);
  check.array("input.weights", input_.weights, text_of(input_).size(), true);
  check.array("input.spans", input_.spans, sequence_count(input_), true);
  check.array("options.min_coverages", options_.min_coverages, windows, true);
  check.array("output.offsets", output_.offsets, windows + 1);
  check.array("output.consensus", output_.consensus);
  check.array("output.outcomes", output_.outcomes, windows);
  check.array("output.coverage", output_.coverage, output_.consensus.size(), true);
  if (limits_.max_length < 1 || limits_.max_length > kPoaMaxLength) {
    refuse(kRoutine, "limits.max_length is ", limits_.max_length, ", outside 1 to ", kPoaMaxLength);
  }
  const std::int64_t most = detail::poa::greatest_nodes(limits_.max_length);
  if (limits_.max_nodes < 0 || limits_.max_nodes > most) {
    refuse(kRoutine, "limits.max_nodes is ", limits_.max_nodes, ", outside 0 to ", most);
  }
}

TuningKey Poa::classify() const {
  return Launcher(options_, limits_, output_.outcomes.size()).key();
}

Params Poa::default_params(const DeviceInfo& device) const {
  return Launcher(options_, limits_, output_.outcomes.size()).default_params(device);
}

std::vector<Params> Poa::variants(const DeviceInfo& device) const {
  return Launcher(options_, limits_, output_.outcomes.size()).variants(device);
}

std::optional<std::string> Poa::why_unusable(const Params& params, const DeviceInfo& device) const {
  return Launcher(options_, limits_, output_.outcomes.size()).why_unusable(params, device);
}

void Poa::plan(const Params& params, Plan& plan) const {
  const Launcher launcher(options_, limits_, output_.outcomes.size());
  const std::size_t least = launcher.least_scratch_bytes(params);
  if (limits_.max_scratch_bytes != 0 && limits_.max_scratch_bytes < least) {
    refuse(kRoutine, "limits.max_scratch_bytes is ", limits_.max_scratch_bytes,
           ", but one window within the limits needs ", least);
  }
  launcher.plan(input_, output_, trace_, has_packed_bases_, params, plan);
}

void Poa::run_cpu(const Context& ctx) const {
  std::vector<PoaWindow> windows;
  std::vector<std::int64_t> indices;
  for (std::int64_t index = 0; index < output_.outcomes.size(); ++index) {
    std::optional<PoaWindow> window = read_window(input_, index, options_);
    if (window && is_range(output_.offsets, index, output_.consensus.size())) {
      windows.push_back(std::move(*window));
      indices.push_back(index);
    } else {
      output_.outcomes[index] = {PoaStatus::invalid_input};
    }
  }
  const auto results =
      detail::poa::solve_some_on_cpu(windows, indices, options_, ctx.device().threads());
  for (std::size_t i = 0; i < results.size(); ++i) write_result(results[i], output_, indices[i]);
}

}  // namespace gbio
