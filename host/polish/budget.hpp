// Keeping to a cap on host memory, by counting what the job holds.
#pragma once

#include <cstdint>
#include <limits>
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

  bool capped() const { return cap_ != 0; }
  std::int64_t left() const { return (capped() ? cap_ / 4 * 3 : kUnlimited) - used_; }
  std::int64_t for_scanning() const { return capped() ? cap_ / 8 : kUnlimited; }
  std::int64_t for_text() const { return capped() ? cap_ / 8 : usable_host_bytes() / 4; }

  // For memory that is needed for a while.
  void require(std::int64_t bytes, std::string_view purpose) const {
    if (bytes <= left()) return;
    refuse("polish", "the memory budget is ", cap_ >> 20, " MiB, but the job needs at least ",
           ((used_ + bytes) / 3 * 4 >> 20) + 1, " MiB, and ran out at ", purpose);
  }
  // For memory that is held to the end.
  void take(std::int64_t bytes, std::string_view purpose) {
    require(bytes, purpose);
    used_ += bytes;
  }

 private:
  static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max() / 4;

  std::int64_t cap_;
  std::int64_t used_ = 0;
};

}  // namespace gbio::detail::polish
