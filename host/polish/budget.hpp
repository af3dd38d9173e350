// Keeping to a cap on host memory, by counting what the job holds.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "host/runtime/host_limits.hpp"
#include "host/runtime/message.hpp"

namespace gbio::detail::polish {

// Of a cap, an eighth is for stored text, and an eighth for scanning files and for what the
// allocator wastes. The rest is counted here.
class Budget {
 public:
  // 0 means no cap.
  explicit Budget(std::size_t cap) : cap_(cap >= kUnlimited ? 0 : static_cast<std::int64_t>(cap)) {}
  // The user's cap, or else one that keeps `threads` threads within a tight limit of the process.
  // That one is only a guess at what fits, so it grows instead of refusing a job.
  static Budget within_limits(std::size_t cap, int threads);

  bool capped() const { return cap_ != 0; }
  std::int64_t left() const { return (capped() ? cap_ / 4 * 3 : kUnlimited) - used_; }
  std::int64_t for_scanning() const { return capped() ? cap_ / 8 : kUnlimited; }
  std::int64_t for_text() const { return capped() ? cap_ / 8 : usable_host_bytes() / 4; }

  // For memory that is held to the end. Past the cap, the caller stores no more but counts on, so
  // that `require` can name a figure for the whole job.
  void take(std::int64_t bytes, std::string_view purpose) {
    borrow(bytes, purpose);
    used_ += bytes;
  }
  // Likewise for memory that is needed for a while.
  void borrow(std::int64_t bytes, std::string_view purpose);
  bool is_overdrawn() const { return !overdrawn_at_.empty(); }

  // Throws InvalidArgument if the budget is overdrawn or has not `bytes` left. It names the cap
  // that would leave the greater of `bytes` and `safe`, and the one that would leave `ample`.
  void require(std::int64_t bytes, std::string_view purpose, std::int64_t safe = 0,
               std::int64_t ample = 0);
  // The cap, in MiB, that would leave so many bytes.
  std::int64_t mib_to_leave(std::int64_t bytes) const;

 private:
  static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max() / 4;

  std::int64_t cap_;
  bool grows_ = false;
  std::int64_t used_ = 0;
  std::int64_t peak_ = 0;
  std::string overdrawn_at_;
};

}  // namespace gbio::detail::polish
