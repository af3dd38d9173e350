#include "host/polish/budget.hpp"

#include <algorithm>

namespace gbio::detail::polish {

Budget Budget::within_limits(std::size_t cap, int threads) {
  constexpr std::int64_t kTight = std::int64_t{4} << 30;
  constexpr std::int64_t kStackBytes = 8 << 20;
  const std::int64_t usable = usable_host_bytes();
  if (cap != 0 || usable >= kTight) return Budget{cap};
  // A limit on address space also counts stacks, and room that is reserved but never touched.
  Budget budget{static_cast<std::size_t>(
      std::max(usable - threads * kStackBytes, usable / 4 + 1) / 3 * 2 + 1)};
  budget.grows_ = true;
  return budget;
}

void Budget::borrow(std::int64_t bytes, std::string_view purpose) {
  peak_ = std::max(peak_, used_ + bytes);
  if (bytes <= left() || is_overdrawn()) return;
  if (grows_) {
    cap_ = mib_to_leave(bytes) << 20;
  } else {
    overdrawn_at_ = purpose;
  }
}

std::int64_t Budget::mib_to_leave(std::int64_t bytes) const {
  return (std::max(peak_, used_ + bytes) / 3 * 4 + 16) / (1 << 20) + 1;
}

void Budget::require(std::int64_t bytes, std::string_view purpose, std::int64_t safe,
                     std::int64_t ample) {
  safe = std::max(safe, bytes);
  borrow(grows_ ? safe : bytes, purpose);
  if (!is_overdrawn()) return;
  const std::int64_t least = mib_to_leave(safe);
  const std::int64_t fast = mib_to_leave(ample);
  refuse("polish", "the memory budget is ", cap_ >> 20, " MiB, and ran out at ", overdrawn_at_,
         ". To be sure to fit, the job needs at least ", least, " MiB",
         fast > least + least / 8 ? concat("; below ", fast, " MiB it is slower") : "");
}

}  // namespace gbio::detail::polish
