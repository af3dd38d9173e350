#include "host/polish/parts.hpp"

#include <algorithm>
#include <utility>

namespace gbio::detail::polish {
namespace {

// A read's bases and qualities, and its path as it is computed and as it is returned.
constexpr std::int64_t kBytesPerReadBase = 3;
constexpr std::int64_t kBytesPerOverlap = 256;
constexpr std::int64_t kBytesPerLayer = 160;
// The backbone, and the consensus with its coverage.
constexpr std::int64_t kBytesPerTargetBase = 16;
constexpr std::int64_t kBytesPerWindow = 384;

std::int64_t bytes_of(const Job& job, const Overlap& overlap) {
  const std::int64_t bytes = bytes_of_overlap(std::max(overlap.read_span(), overlap.target_span()),
                                              job.windows_of(overlap).size());
  return job.is_accurate() ? kAccurateMemoryFactor * bytes : bytes;
}

std::int64_t bytes_of_window(const Job& job) {
  return kBytesPerWindow + kBytesPerTargetBase * std::min<std::int64_t>(job.longest_target,
                                                                        job.options.window_length);
}

}  // namespace

std::int64_t bytes_of_overlap(std::int64_t bases, std::int64_t windows) {
  return kBytesPerOverlap + kBytesPerLayer * windows + kBytesPerReadBase * bases;
}

std::int64_t bytes_of_deepest_window(const Job& job) {
  std::vector<std::pair<std::int64_t, std::int64_t>> changes;  // A window, and bytes more or fewer.
  changes.reserve(2 * job.overlaps.size());
  for (const Overlap& overlap : job.overlaps) {
    const WindowRange windows = job.windows_needing(overlap).within(job.share);
    if (windows.size() == 0) continue;
    changes.emplace_back(windows.begin, bytes_of(job, overlap));
    changes.emplace_back(windows.end, -bytes_of(job, overlap));
  }
  std::sort(changes.begin(), changes.end());
  std::int64_t bytes = 0;
  std::int64_t most = 0;
  for (const auto& [window, change] : changes) most = std::max(most, bytes += change);
  const std::int64_t longest_block =
      job.is_accurate() ? std::min<std::int64_t>(2 * kBlockBases, job.longest_target) : 0;
  return most + bytes_of_window(job) * (1 + longest_block / job.options.window_length);
}

std::vector<Part> divide(const Job& job, std::int64_t wanted, std::int64_t limit, int least_count) {
  const std::int64_t window_bytes = bytes_of_window(job);

  std::vector<std::pair<std::int64_t, std::int64_t>> starts;  // A window and an overlap.
  starts.reserve(job.overlaps.size());
  std::int64_t total = window_bytes * job.share.size();
  for (std::int64_t index = 0; index < std::ssize(job.overlaps); ++index) {
    const WindowRange windows = job.windows_needing(job.overlaps[index]).within(job.share);
    if (windows.size() == 0) continue;
    starts.emplace_back(windows.begin, index);
    total += bytes_of(job, job.overlaps[index]);
  }
  std::sort(starts.begin(), starts.end());
  // Parts of equal size, as many as keep all workers busy to the end.
  const std::int64_t rounds = total / (std::max<std::int64_t>(wanted, 1) * least_count) + 1;
  wanted = total / (rounds * least_count) + 1;

  std::vector<Part> parts;
  std::int64_t inherited = 0;  // The bytes of the last part's overlaps that began before it.
  auto next = starts.begin();
  for (std::int64_t window = job.share.begin; window < job.share.end;) {
    const WindowRange block = job.block_of(window);
    const auto first = next;
    std::int64_t bytes = window_bytes * block.size();
    for (; next != starts.end() && next->first == window; ++next) {
      bytes += bytes_of(job, job.overlaps[next->second]);
    }
    if (parts.empty() || parts.back().bytes + bytes > limit ||
        parts.back().bytes - inherited >= std::max(wanted, inherited)) {
      Part part{.windows = {window, window}};
      if (!parts.empty()) {
        for (const std::int64_t index : parts.back().overlaps) {
          if (job.windows_needing(job.overlaps[index]).end <= window) continue;
          part.overlaps.push_back(index);
          part.bytes += bytes_of(job, job.overlaps[index]);
        }
      }
      inherited = part.bytes;
      parts.push_back(std::move(part));
    }
    Part& part = parts.back();
    for (auto start = first; start != next; ++start) part.overlaps.push_back(start->second);
    part.bytes += bytes;
    window = part.windows.end = block.end;
  }
  return parts;
}

}  // namespace gbio::detail::polish
