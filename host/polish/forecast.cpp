#include "host/polish/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "host/polish/parts.hpp"

namespace gbio::detail::polish {
namespace {

// The CPUs share a quarter of what is left for their matrices.
constexpr int kLeftPerMatrixByte = 4;

std::int64_t count_cpus(const std::vector<Device>& devices) {
  return std::ranges::count(devices, Backend::cpu, &Device::backend);
}

// A generous guess. A graph grows with the root of its depth, and the CPU holds a number of its
// rows that grows with the root of its nodes.
std::int64_t guess_matrix_bytes(const Job& job) {
  const double length = std::min<std::int64_t>(job.options.window_length, job.longest_target);
  const double depth = 2.0 * job.overlapped_bases / (length * job.summary.windows.total + 1);
  const double spread = 2 + std::min(std::sqrt(depth), 12.0);
  const double rows = std::sqrt(spread * length) * (spread + 1);
  return std::llround(rows * 1.25 * length * (length < 2000 ? 2 : 4));
}

}  // namespace

std::int64_t UnstoredOverlaps::add(const io::OverlapRecord& record, const Job& job) {
  const int window_length = job.options.window_length;
  cells_.resize(1 << 16);
  const auto& [name, length, begin, end] = record.target;
  const std::int64_t windows =
      begin < end ? (end - 1) / window_length - begin / window_length + 1 : 0;
  const std::int64_t bytes =
      bytes_of_overlap(std::max(record.read.end - record.read.begin, end - begin), windows);
  const int cell_length = job.is_accurate() ? std::max(kBlockBases, window_length) : window_length;
  const std::int64_t cells = begin < end ? (end - 1) / cell_length - begin / cell_length + 1 : 0;
  std::size_t cell = std::hash<std::string_view>{}(name) + begin / cell_length;
  for (std::int64_t left = std::min(cells, std::ssize(cells_)); left > 0; --left) {
    cells_[cell++ % cells_.size()] += bytes;
  }
  return windows;
}

std::int64_t UnstoredOverlaps::deepest_bytes(const Job& job) const {
  // A target's last block, with its reach, lies in up to four cells.
  const int factor = (job.is_accurate() ? 4 : 1) * job.demands().memory_factor;
  return cells_.empty() ? 0 : factor * std::ranges::max(cells_);
}

void require_working_memory(Job& job, const std::vector<Device>& devices) {
  // In smaller parts, most overlaps reach into the next, where they are aligned again.
  constexpr int kDeepestWindowsInAFastPart = 5;
  if (!job.budget.capped()) return;
  const std::int64_t cpus = count_cpus(devices);
  const std::int64_t deepest = bytes_of_deepest_window(job) + job.unstored_bytes;
  const std::int64_t least = cpus > 0 ? deepest / 3 * 4 + 4 : deepest;
  job.budget.require(
      least, "its deepest window", kLeftPerMatrixByte * cpus * guess_matrix_bytes(job),
      job.has_alignments || job.is_accurate() ? 0 : kDeepestWindowsInAFastPart * least);
}

std::int64_t mib_for_matrices(const Job& job, const std::vector<Device>& devices,
                              std::int64_t bytes) {
  // The graph that did not fit was still growing, and a later one may be larger.
  bytes = std::max(2 * bytes, guess_matrix_bytes(job));
  // A window that a GPU refuses has the budget's eighth for scanning.
  const std::int64_t cpus = count_cpus(devices);
  return std::max(job.budget.mib_to_leave(kLeftPerMatrixByte * cpus * bytes),
                  cpus < std::ssize(devices) ? (8 * bytes >> 20) + 1 : 0);
}

}  // namespace gbio::detail::polish
