#include "host/factor/policy.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "host/factor/blocked.hpp"
#include "host/matmul/operands.hpp"
#include "kernels/factor/small_shapes.hpp"

namespace gbio::detail::factor {
namespace {

constexpr int kWarp = 32;
constexpr int kMostPanel = 256;
constexpr int kMostRounds = 8;

unsigned blocks_for(std::int64_t count, std::int64_t per_block) {
  return static_cast<unsigned>(divide_up(count, per_block));
}

int power_at_least(std::int64_t count) {
  return static_cast<int>(
      std::bit_ceil<std::uint64_t>(std::clamp<std::int64_t>(count, 1, 1 << 20)));
}

bool is_power_in(int value, int least, int most) {
  return value >= least && value <= most && std::has_single_bit(static_cast<unsigned>(value));
}

// A kernel that works on tiles, and how it is launched.
struct TileLaunch {
  Kernel<TeamArgs> kernel;
  Tiling tiling;
};

// The kernels in registers of one method and type.
struct SmallKernels {
  std::span<const SmallShape> shapes;
  Kernel<TeamArgs> (*at)(NumberType, int) = nullptr;
};

template <class T>
SmallKernels small_kernels_as(Method method) {
  if (method == Method::lu) return {kSmallShapes<Method::lu, T>, small_lu_kernel};
  if (method == Method::cholesky) return {kSmallShapes<Method::cholesky, T>, small_cholesky_kernel};
  if (method == Method::qr) return {kSmallShapes<Method::qr, T>, small_qr_kernel};
  return {kSmallShapes<Method::eigen, T>, small_eigen_kernel};
}

struct SmallKernel {
  Kernel<TeamArgs> kernel;
  int team;
};

std::optional<SmallKernel> small_kernel_of(const Job& job) {
  const Steps& steps = job.steps;
  const bool is_served = job.method == Method::qr
                             ? steps.factor && !steps.solve && job.a.cols <= job.a.rows
                             : job.a.cols == job.a.rows && !steps.adjoint && !steps.invert;
  if (!is_served || job.a.empty() || level3::is_complex(job.type)) return std::nullopt;
  const auto [shapes, at] = job.type == NumberType::f32 ? small_kernels_as<float>(job.method)
                                                        : small_kernels_as<double>(job.method);
  const auto shape = std::ranges::lower_bound(shapes, job.a.rows, {}, &SmallShape::order);
  if (shape == shapes.end()) return std::nullopt;
  return {{at(job.type, static_cast<int>(shape - shapes.begin())), shape->team}};
}

std::optional<TileLaunch> register_launch(const Job& job, const Policy& policy) {
  const auto found = small_kernel_of(job);
  if (!found || (found->team > 1 && policy.rounds > 1)) return std::nullopt;
  const Crew crew{found->team, policy.threads, policy.rounds};
  return {{found->kernel, {job, element_bytes_of(job.type), crew, Tiling::Access::elements}}};
}

Kernel<TeamArgs> kernel_of(const Job& job, Place place) {
  if (job.method == Method::lu) return lu_kernel(job.type, place);
  if (job.method == Method::cholesky) return cholesky_kernel(job.type);
  if (job.method == Method::qr) return qr_kernel(job.type, place);
  return eigen_kernel(job.type, place);
}

// Nothing if there is no such kernel, or its tiles do not fit in shared memory.
std::optional<TileLaunch> tile_launch(const Job& job, const Policy& policy,
                                      const DeviceInfo& device) {
  if (!is_measurable(job)) return std::nullopt;
  const std::optional<TileLaunch> launch = policy.scheme == Scheme::registers
                                               ? register_launch(job, policy)
                                               : TileLaunch{kernel_of(job, Place::shared),
                                                            {job,
                                                             element_bytes_of(job.type),
                                                             {policy.team, policy.threads},
                                                             Tiling::Access::quads}};
  const bool fits =
      launch && static_cast<std::size_t>(launch->tiling.bytes) <= device.shared_bytes_per_block;
  return fits ? launch : std::nullopt;
}

bool fills_gpu(const Job& job, const DeviceInfo& device) {
  return job.batch_count >= 4 * std::int64_t{device.multiprocessors};
}

// Small teams waste the fewest lanes, but shared memory then holds too few warps to hide their
// latencies. Teams of several warps also wait at barriers. A batch that does not fill the GPU takes
// the largest teams that it can use.
Policy shared_policy(const Job& job, const DeviceInfo& device) {
  constexpr int kBytesPerLane = 600;
  const bool is_whole_lu = job.method == Method::lu && job.a.rows == job.a.cols;
  const int bytes_per_warp = (job.method == Method::cholesky ? 16 : is_whole_lu ? 40 : 32) << 10;
  const std::int64_t bytes = std::int64_t{job.a.rows} *
                             (round_up(job.a.cols, kPanel) + 1 + job.b.cols) *
                             element_bytes_of(job.type);
  int team = power_at_least(divide_up(bytes, kBytesPerLane));
  if (team > kWarp) team = kWarp * power_at_least(divide_up(bytes, bytes_per_warp));
  // A whole warp finds a pivot faster than half of one.
  if (job.method == Method::lu && team == kWarp / 2) team = kWarp;
  // The QL method applies each rotation to a quad of the vectors in each lane.
  if (job.method == Method::eigen)
    team = std::max(team, std::min(power_at_least(divide_up(job.a.cols, kPanel)), kWarp));
  const int useful =
      power_at_least(std::max(job.a.rows, job.a.cols + job.b.cols) * std::int64_t{2});
  const int idle = power_at_least(device.multiprocessors * kMaxThreads /
                                  std::max<std::int64_t>(job.batch_count, 1));
  team = std::min(std::max(team, std::min(idle, useful)), kMaxThreads);
  return {Scheme::shared, team, team < kWarp ? 2 * kWarp : team};
}

// The smallest entries take several rounds, since a block would otherwise spend longer on starting
// its copies than on all else.
Policy register_policy(const Job& job, int team, const DeviceInfo& device) {
  if (job.method == Method::eigen) return {.scheme = Scheme::registers, .threads = kWarp};
  constexpr int kBytesPerThread = 64;
  constexpr int kBlocksToSpare = 64;
  const int bytes = job.a.rows * job.a.cols * element_bytes_of(job.type);
  const bool is_long =
      job.batch_count >= std::int64_t{device.multiprocessors} * kBlocksToSpare * kMaxSmallThreads;
  const int rounds = is_long && team == 1
                         ? std::min(power_at_least(divide_up(kBytesPerThread, bytes)), kMostRounds)
                         : 1;
  return {.scheme = Scheme::registers, .threads = kMaxSmallThreads, .rounds = rounds};
}

// For a batch that fills the GPU, the order above which products with tuned kernels win.
int blocked_order(const Job& job) {
  const bool is_light =
      job.method == Method::cholesky || (job.method == Method::lu && job.type == NumberType::f32);
  return is_light ? 84 : 72;
}

}  // namespace

bool fits_shared_memory(const Job& job, const DeviceInfo& device) {
  return tile_launch(job, shared_policy(job, device), device).has_value();
}

Policy single_launch_policy(const Job& job, const DeviceInfo& device) {
  // The kernels in registers solve for one column of b at a time.
  constexpr int kFewSides = 4;
  if (const auto found = small_kernel_of(job); found && job.b.cols <= kFewSides) {
    const Policy policy = register_policy(job, found->team, device);
    if (tile_launch(job, policy, device)) return policy;
  }
  return fits_shared_memory(job, device) ? shared_policy(job, device) : Policy{Scheme::global};
}

Policy default_policy(const Job& job, const DeviceInfo& device) {
  const Policy single = single_launch_policy(job, device);
  if (single.scheme == Scheme::registers) return single;
  const bool is_full = fills_gpu(job, device);
  const bool is_narrow =
      job.method == Method::qr || (job.method == Method::cholesky && job.type == NumberType::f32);
  const int panel = is_narrow ? 32 : 64;
  const Policy blocked{.scheme = Scheme::blocked,
                       .panel = is_full                          ? panel
                                : job.method == Method::cholesky ? 128
                                                                 : 64};
  const bool is_large =
      is_full && job.steps.factor && std::min(job.a.rows, job.a.cols) > blocked_order(job);
  const bool wants_blocks = single.scheme == Scheme::global || is_large;
  return wants_blocks && !why_unusable(blocked, job, device) ? blocked : single;
}

std::vector<Policy> policies_for(const Job& job, const DeviceInfo& device) {
  std::vector<Policy> all;
  const int extent = std::max({job.a.rows, job.a.cols, job.b.cols, 1});
  for (int threads = kWarp; threads <= kMaxSmallThreads; threads *= 2) {
    for (int rounds = 1; rounds <= kMostRounds; rounds *= 2) {
      all.push_back({.scheme = Scheme::registers, .threads = threads, .rounds = rounds});
    }
  }
  for (int team = 1; team <= kMaxThreads && team / 2 <= extent; team *= 2) {
    if (team < extent / 12) continue;
    all.push_back({Scheme::shared, team, std::max(team, kWarp)});
    if (team < kWarp) all.push_back({Scheme::shared, team, 4 * kWarp});
  }
  for (int panel = 16; panel <= 128 && panel < extent && extent > 32; panel *= 2) {
    all.push_back({.scheme = Scheme::blocked, .panel = panel});
  }
  std::erase_if(
      all, [&](const Policy& policy) { return why_unusable(policy, job, device).has_value(); });
  if (all.empty()) all.push_back(default_policy(job, device));
  return all;
}

std::optional<std::string> why_unusable(const Policy& policy, const Job& job,
                                        const DeviceInfo& device) {
  switch (policy.scheme) {
    case Scheme::registers:
      if (!is_power_in(policy.threads, kWarp, kMaxSmallThreads))
        return "threads must be 32, 64 or 128";
      if (!is_power_in(policy.rounds, 1, kMostRounds)) return "rounds must be 1, 2, 4 or 8";

      if (!tile_launch(job, policy, device))
        return "no kernel holds this call's matrices in registers for so many rounds";
      return std::nullopt;
    case Scheme::shared:
      if (!is_power_in(policy.team, 1, kMaxThreads)) return "team must be a power of two up to 256";
      if (!is_power_in(policy.threads, kWarp, kMaxThreads) ||
          (policy.team > kWarp && policy.threads != policy.team)) {
        return "threads must be 32, 64, 128 or 256, and equal to a team of more than 32";
      }
      if (!tile_launch(job, policy, device))
        return "the entries of a block do not fit in shared memory";
      return std::nullopt;
    case Scheme::global:
      if (job.method == Method::cholesky && !job.a.empty())
        return "Cholesky has no kernel in global memory";
      return std::nullopt;
    case Scheme::blocked:
      if (job.method == Method::eigen || job.a.empty()) return "this call has no blocked algorithm";
      if (!is_power_in(policy.panel, kLeastPanel, kMostPanel))
        return "panel must be a power of two from 8 to 256";
      return std::nullopt;
    case Scheme::each:
      return "this scheme is for ragged batches";
  }
  return "there is no such scheme";
}

void plan_job(Job job, const Policy& policy, Plan& plan) {
  if (job.a.empty() && job.b.empty())
    return plan.fill(job.info, job.info == nullptr ? 0 : job.batch_count, 0);
  if (policy.scheme == Scheme::registers || policy.scheme == Scheme::shared) {
    const auto [kernel, tiling] = *tile_launch(job, policy, plan.device());
    return plan.launch(kernel,
                       {{blocks_for(job.batch_count, tiling.entries)},
                        {static_cast<unsigned>(policy.threads)},
                        static_cast<std::size_t>(tiling.bytes)},
                       {job, tiling});
  }
  if (!job.list.has_address() && !job.list.empty())
    job.list = scratch_operand(job, job.list.rows, 1, plan);
  if (policy.scheme == Scheme::blocked) return plan_blocked(job, policy.panel, plan);
  const std::size_t shared_bytes = kTeamBytes + work_elements(job) * element_bytes_of(job.type);
  plan.launch(kernel_of(job, Place::global),
              {{blocks_for(job.batch_count, 1)}, {kMaxThreads}, shared_bytes}, {job});
}

void plan_chore(Chore chore, const Job& job, Plan& plan, void* extra) {
  const std::int64_t tasks =
      job.batch_count * (chore == Chore::find_zero ? 1 : std::int64_t{job.b.rows} * job.b.cols);
  const std::int64_t most = std::int64_t{plan.device().multiprocessors} * 32 * kChoreThreads;
  plan.launch(chore_kernel(job.type),
              {{blocks_for(std::min(tasks, most), kChoreThreads)}, {kChoreThreads}},
              {chore, job, extra});
}

}  // namespace gbio::detail::factor
