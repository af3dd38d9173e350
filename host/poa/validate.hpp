// The checks and the choice of sequences that both back ends share.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "gbio/poa.hpp"

namespace gbio::detail::poa {

// These throw InvalidArgument in the name of `routine`. Layers past the depth limit are checked
// too.
void validate_options(std::string_view routine, const PoaOptions& options);
void validate_min_coverages(std::string_view routine, Span<const std::int64_t> counts,
                            std::int64_t windows);
void validate_window(std::string_view routine, const PoaWindow& window, std::int64_t index,
                     const PoaOptions& options);
// All but the range of the qualities, which is most of the work.
void validate_shape(std::string_view routine, const PoaWindow& window, std::int64_t index,
                    const PoaOptions& options);

// Calls `action` with the sequences that enter the graph, the backbone first: those that are not
// empty, up to the depth limit. Unless the window is plain, one layer alone is left out too.
template <class Action>
void for_each_used(const PoaWindow& window, const PoaOptions& options, const Action& action) {
  std::int64_t count = 0;
  const PoaSequence* first_layer = nullptr;
  for (const PoaSequence& sequence : window) {
    if (options.max_depth > 0 && count > options.max_depth) break;
    if (sequence.bases.empty()) continue;
    if (++count == 2 && !options.plain) {
      first_layer = &sequence;
      continue;
    }
    if (count == 3 && first_layer != nullptr) action(*first_layer);
    action(sequence);
  }
}

// Replaces `used` with those sequences.
void select_sequences(const PoaWindow& window, const PoaOptions& options,
                      std::vector<const PoaSequence*>& used);

}  // namespace gbio::detail::poa
