#include "host/ragged/any_sizes.hpp"

#include <algorithm>

#include "host/ragged/tiled.hpp"
#include "host/runtime/message.hpp"

namespace gbio::detail::ragged {
namespace {

RaggedKernel kernel_of(const Problem& problem, NumberType type) {
  switch (problem.kind) {
    case Kind::solve:
      return solve_kernel(type);
    case Kind::transpose:
      return transpose_kernel(problem.c.view.element_bytes);
    default:
      return vector_kernel(problem, type);
  }
}

// The sizes of an operand's entries, if the host can see them.
std::optional<std::pair<int, int>> shared_sizes(const Operand& operand) {
  const AnyRagged& view = operand.view;
  if (view.rows.array() != nullptr || view.cols.array() != nullptr) return std::nullopt;
  const auto rows = static_cast<int>(view.rows.value()), cols = static_cast<int>(view.cols.value());
  return operand.is_turned ? std::pair{cols, rows} : std::pair{rows, cols};
}

const Operand& leading_of(const Problem& problem) {
  return problem.kind == Kind::reduce ? problem.a : problem.c;
}

}  // namespace

std::int64_t mean_elements(const Problem& problem) {
  std::int64_t most = 0;
  for (const Operand* operand : {&problem.a, &problem.b, &problem.c}) {
    if (!operand->is_used) continue;
    if (const auto sizes = shared_sizes(*operand)) {
      most = std::max(most, std::int64_t{sizes->first} * sizes->second);
    } else if (operand->view.place == AnyRagged::Place::offsets) {
      most = std::max(most,
                      operand->view.extent / std::max<std::int64_t>(1, operand->view.batch_count));
    }
  }
  return most;
}

TaskList plan_empty_list(Kind kind, std::int64_t entries, Plan& plan) {
  const int counters = kind == Kind::solve ? 2 + kRingTasks : kProductCounters;
  const TaskList list{plan.scratch<unsigned long long>(counters), plan.scratch<Listed>(entries)};
  plan.fill(list.counter, counters, 0);
  return list;
}

AnySizes::AnySizes(const Problem& problem, NumberType type)
    : problem_(problem), type_(type), kernel_(kernel_of(problem, type)) {}

std::size_t AnySizes::shared_bytes(int threads, int entries) const {
  const int warps = threads / 32;
  return warps * kernel_.warp_bytes + std::max(entries, warps) * sizeof(Job);
}

int AnySizes::most_threads(const DeviceInfo& device) const {
  // The kernel has some shared memory of its own.
  constexpr std::size_t kFixedBytes = 1024;
  const bool fits =
      shared_bytes(kMostThreads, kMostThreads) + kFixedBytes <= device.shared_bytes_per_block;
  return fits ? kMostThreads : kMostThreads / 2;
}

RaggedPolicy AnySizes::preferred(const DeviceInfo& device) const {
  // A system with few right-hand sides is the task of a warp or two, and would leave the others
  // idle.
  const auto sizes = shared_sizes(problem_.c);
  if (problem_.kind == Kind::solve && sizes && sizes->first > 32 && sizes->second <= 64)
    return sizes->second <= 32 ? RaggedPolicy{.block = {32}, .blocks = 128}
                               : RaggedPolicy{.block = {64}, .blocks = 512};
  return {.block = {most_threads(device)}, .blocks = 32};
}

std::vector<RaggedPolicy> AnySizes::worth_trying(const DeviceInfo& device) const {
  std::vector<RaggedPolicy> all;
  for (int threads = most_threads(device); threads >= 32; threads /= 2) {
    for (const int blocks : {8, 32, 128, 512})
      all.push_back({.block = {threads}, .blocks = blocks});
  }
  return all;
}

std::optional<std::string> AnySizes::why_unusable(const RaggedPolicy& policy,
                                                  const DeviceInfo& device) const {
  const int threads = policy.block.threads, most = most_threads(device);
  if (threads <= 0 || threads > most || threads % 32 != 0)
    return concat("threads must be a multiple of 32 up to ", most);
  if (policy.blocks < 1 || policy.blocks > 4096) return "blocks must be from 1 to 4096";
  return std::nullopt;
}

void AnySizes::launch(Args args, Phase phase, int threads, Plan& plan) const {
  const int multiprocessors = plan.device().multiprocessors;
  const std::int64_t blocks = phase == Phase::blocks ? divide_up(problem_.batch_count, args.entries)
                              : phase == Phase::list
                                  ? multiprocessors * (kernel_.resident_threads / threads)
                                  : multiprocessors;
  args.phase = phase;
  plan.launch(kernel_.handle,
              {{static_cast<unsigned>(blocks)},
               {static_cast<unsigned>(threads)},
               shared_bytes(threads, phase == Phase::blocks ? args.entries : 0)},
              args);
}

void AnySizes::plan(const RaggedPolicy& policy, Plan& plan) const {
  constexpr std::int64_t kLeastBlockBytes = 4096;
  const int multiprocessors = std::max(1, plan.device().multiprocessors);
  const int threads = policy.block.threads;
  const std::int64_t count = problem_.batch_count;
  const std::int64_t mean_bytes =
      std::min(mean_elements(problem_), kLeastBlockBytes) * problem_.a.view.element_bytes;
  const Kind kind = problem_.kind;
  Args args{.problem = problem_};
  args.entries = static_cast<int>(
      std::clamp<std::int64_t>(std::max(count / policy.blocks / multiprocessors,
                                        mean_bytes > 0 ? kLeastBlockBytes / mean_bytes : 0),
                               1, threads));
  // The more entries there are, the longer a block may take over one without keeping the GPU
  // waiting.
  const auto turns = static_cast<int>(std::clamp<std::int64_t>(count / multiprocessors, 4, 64));
  args.most_tasks = kind == Kind::reduce ? 1 : turns << (kind == Kind::gemv ? 2 : turn_bits(kind));
  const int order = count <= multiprocessors / 4 ? 128 : count <= 2 * multiprocessors ? 256 : 512;
  args.longest = order * (kind == Kind::solve ? 1 : sums_along_lanes(problem_) ? 16 : 4);

  const auto sizes = shared_sizes(leading_of(problem_)), of_a = shared_sizes(problem_.a);
  const bool may_list =
      count > 0 &&
      (!sizes || !of_a || args.listed_tasks(kind, sizes->first, sizes->second, of_a->second) > 0);
  if (may_list) args.list = plan_empty_list(kind, count, plan);
  if (may_list && kind == Kind::reduce)
    args.parts = plan.scratch<char>((kMostParts + count) * blas::kMaxFoldBytes);
  launch(args, Phase::blocks, threads, plan);
  if (may_list && kind == Kind::gemv) return Tiled{problem_, type_}.plan_listed(args.list, plan);
  if (may_list) launch(args, Phase::list, threads, plan);
  if (may_list && kind == Kind::reduce) launch(args, Phase::merge, threads, plan);
}

}  // namespace gbio::detail::ragged
