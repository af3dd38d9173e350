// What racon's method costs a target in silence, counted window by window.
#pragma once

#include <cstdint>
#include <string_view>

#include "gbio/poa.hpp"

namespace gbio::detail::polish {

struct Harm {
  // Bases of the draft that too few layers cover, and that the consensus lacks.
  std::int64_t cut_at_ends = 0;  // Or close to them, as where the last window is short.
  std::int64_t cut_inside = 0;
  std::int64_t cut_gap_bases = 0;  // Those inside that were N.
  // Letters other than A, C, G and T, beyond the number that the draft had.
  std::int64_t new_letters = 0;

  // The window begins at `origin` in a target of `target_length` bases.
  void add(const PoaWindow& window, std::string_view consensus, bool trim, std::int64_t origin,
           std::int64_t target_length);
  void operator+=(const Harm& more);
};

// The number of letters other than A, C, G and T.
std::int64_t count_other_letters(std::string_view bases);

}  // namespace gbio::detail::polish
