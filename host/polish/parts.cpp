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
  return job.demands().memory_factor * bytes;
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

std::optional<Part> Divider::add_block(std::span<const Listed> starting, PartSize size) {
  const WindowRange block = job_.block_of(next_window());
  std::int64_t bytes = bytes_of_window(job_) * block.size();
  for (const Listed& listed : starting) bytes += bytes_of(job_, *listed.overlap);
  std::optional<Part> closed;
  if (part_.bytes + bytes > size.limit ||
      part_.bytes - inherited_ >= std::max(size.wanted, inherited_)) {
    closed = finish();
  }
  if (closed) {
    for (const Listed& listed : closed->overlaps) {
      if (job_.windows_needing(*listed.overlap).end <= block.begin) continue;
      part_.overlaps.push_back(listed);
      part_.bytes += bytes_of(job_, *listed.overlap);
    }
    inherited_ = part_.bytes;
  }
  part_.overlaps.insert(part_.overlaps.end(), starting.begin(), starting.end());
  part_.bytes += bytes;
  part_.windows.end = block.end;
  return closed;
}

std::optional<Part> Divider::finish() {
  if (part_.windows.size() == 0) return std::nullopt;
  return std::exchange(part_, {{next_window(), next_window()}});
}

std::vector<Part> divide(Job& job, PartSize size, int least_count) {
  std::vector<std::pair<std::int64_t, std::int64_t>> starts;  // A window and an overlap.
  starts.reserve(job.overlaps.size());
  std::int64_t total = bytes_of_window(job) * job.share.size();
  for (std::int64_t index = 0; index < std::ssize(job.overlaps); ++index) {
    const WindowRange windows = job.windows_needing(job.overlaps[index]).within(job.share);
    if (windows.size() == 0) continue;
    starts.emplace_back(windows.begin, index);
    total += bytes_of(job, job.overlaps[index]);
  }
  std::sort(starts.begin(), starts.end());
  // Parts of equal size, as many as keep all workers busy to the end.
  const std::int64_t rounds = total / (std::max<std::int64_t>(size.wanted, 1) * least_count) + 1;
  size.wanted = total / (rounds * least_count) + 1;

  const std::shared_ptr<Evidence> unowned{std::shared_ptr<Evidence>{}, &job};
  std::vector<Part> parts;
  std::vector<Listed> starting;
  Divider divider{job};
  for (auto next = starts.begin(); divider.next_window() < job.share.end; starting.clear()) {
    for (; next != starts.end() && next->first == divider.next_window(); ++next) {
      starting.push_back({&job.overlaps[next->second], unowned});
    }
    if (auto part = divider.add_block(starting, size)) parts.push_back(std::move(*part));
  }
  if (auto part = divider.finish()) parts.push_back(std::move(*part));
  return parts;
}

}  // namespace gbio::detail::polish
