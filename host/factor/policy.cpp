#include "host/factor/policy.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "host/factor/blocked.hpp"
#include "host/matmul/operands.hpp"
#include "host/runtime/occupancy.hpp"
#include "kernels/factor/small_shapes.hpp"

namespace gbio::detail::factor {
namespace {

constexpr int kMostPanel = 256;
constexpr int kMostRounds = 8;
// The kernels in registers solve for one column of b at a time.
constexpr int kFewSides = 4;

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

template <class T>
std::span<const SmallShape> small_shapes_as(Method method) {
  if (method == Method::lu) return kSmallShapes<Method::lu, T>;
  if (method == Method::cholesky) return kSmallShapes<Method::cholesky, T>;
  if (method == Method::qr) return kSmallShapes<Method::qr, T>;
  return kSmallShapes<Method::eigen, T>;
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
  const auto shapes = job.type == NumberType::f32 ? small_shapes_as<float>(job.method)
                                                  : small_shapes_as<double>(job.method);
  const auto shape = std::ranges::lower_bound(shapes, job.a.rows, {}, &SmallShape::order);
  if (shape == shapes.end()) return std::nullopt;
  return {
      {small_kernel(job.method, job.type, static_cast<int>(shape - shapes.begin())), shape->team}};
}

std::optional<TileLaunch> register_launch(const Job& job, const Policy& policy) {
  const auto found = small_kernel_of(job);
  if (!found || (found->team > 1 && policy.rounds > 1)) return std::nullopt;
  const Crew crew{found->team, policy.threads, policy.rounds};
  return {{found->kernel, {job, element_bytes_of(job.type), crew, Tiling::Access::elements}}};
}

std::optional<TileLaunch> panel_launch(const Job& job, const Policy& policy) {
  const bool is_served = (job.method == Method::lu || job.method == Method::cholesky) &&
                         job.steps.factor && !level3::is_complex(job.type) && !job.a.empty() &&
                         job.a.rows <= kMostPanelRows && job.b.cols <= kMostPanelSides;
  if (!is_served) return std::nullopt;
  const Crew crew{policy.threads, policy.threads};
  return {{panel_kernel(job.method, job.type),
           {job, element_bytes_of(job.type), crew, Tiling::Access::joined}}};
}

TileLaunch shared_launch(const Job& job, const Policy& policy) {
  const Crew crew{policy.team, policy.threads};
  return {general_kernel(job.method, job.type, Place::shared),
          {job, element_bytes_of(job.type), crew, Tiling::Access::quads}};
}

// Nothing if there is no such kernel, or its tiles do not fit in shared memory.
std::optional<TileLaunch> tile_launch(const Job& job, const Policy& policy,
                                      const DeviceInfo& device) {
  if (!is_measurable(job)) return std::nullopt;
  const auto launch = policy.scheme == Scheme::registers ? register_launch(job, policy)
                      : policy.scheme == Scheme::panels  ? panel_launch(job, policy)
                                                         : shared_launch(job, policy);
  const bool fits =
      launch && static_cast<std::size_t>(launch->tiling.bytes) <= device.shared_bytes_per_block;
  return fits ? launch : std::nullopt;
}

bool has_direct_kernel(const Job& job) {
  const auto is_near = [](const Operand& operand) {
    return std::abs(operand.row_step) <= kMostDirectStep &&
           std::abs(operand.col_step) <= kMostDirectStep && operand.first != nullptr;
  };
  return (job.method == Method::lu || job.method == Method::qr) && job.steps.factor &&
         small_kernel_of(job) && job.a.rows <= kMostDirectOrder && job.b.cols <= kFewSides &&
         is_near(job.a) && is_near(job.list) && (job.b.empty() || is_near(job.b));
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
  if (team > kWarpLanes) team = kWarpLanes * power_at_least(divide_up(bytes, bytes_per_warp));
  // A whole warp finds a pivot faster than half of one.
  if (job.method == Method::lu && team == kWarpLanes / 2) team = kWarpLanes;
  // The QL method applies each rotation to a quad of the vectors in each lane.
  if (job.method == Method::eigen)
    team = std::max(team, std::min(power_at_least(divide_up(job.a.cols, kPanel)), kWarpLanes));
  const int useful =
      power_at_least(std::max(job.a.rows, job.a.cols + job.b.cols) * std::int64_t{2});
  const int idle = power_at_least(device.multiprocessors * kMaxThreads /
                                  std::max<std::int64_t>(job.batch_count, 1));
  team = std::min(std::max(team, std::min(idle, useful)), kMaxThreads);
  return {Scheme::shared, team, team < kWarpLanes ? 2 * kWarpLanes : team};
}

// Smaller or narrower matrices would leave most lanes of a panel idle.
bool suits_panels(const Job& job) {
  return job.a.rows > (job.method == Method::lu ? 32 : 36) && job.a.cols > 16;
}

// The fewer entries shared memory holds, the more warps each needs.
Policy panel_policy(const Job& job, const DeviceInfo& device) {
  constexpr int kBytesPerWarp = 19 << 10;
  const std::int64_t bytes = std::int64_t{job.a.rows} * job.a.cols * element_bytes_of(job.type);
  const int warps = power_at_least(divide_up(bytes, kBytesPerWarp));
  return {
      .scheme = Scheme::panels,
      .threads = fills_gpu(job, device) ? std::min(warps * kWarpLanes, kMaxThreads) : kMaxThreads};
}

// The smallest entries take several rounds, since a block would otherwise spend longer on starting
// its copies than on all else.
Policy register_policy(const Job& job, int team, const DeviceInfo& device) {
  if (job.method == Method::eigen) return {.scheme = Scheme::registers, .threads = kWarpLanes};
  constexpr int kBytesPerThread = 64;
  constexpr int kBlocksToSpare = 64;
  const int bytes = job.a.rows * job.a.cols * element_bytes_of(job.type);
  const bool is_long =
      job.batch_count >= std::int64_t{device.multiprocessors} * kBlocksToSpare * kMaxSmallThreads;
  const int rounds = is_long && team == 1
                         ? std::min(power_at_least(divide_up(kBytesPerThread, bytes)), kMostRounds)
                         : 1;
  const bool is_few =
      job.batch_count * team < std::int64_t{device.multiprocessors} * kMaxSmallThreads;
  return {.scheme = Scheme::registers,
          .threads = is_few ? kWarpLanes : kMaxSmallThreads,
          .rounds = rounds};
}

// Whether products with tuned kernels beat the `single` launch, in a batch that fills the GPU.
bool suits_blocks(const Job& job, const Policy& single, const DeviceInfo& device) {
  if (single.scheme == Scheme::panels) {
    // A lone block leaves its multiprocessor idle at every barrier. A solve loses little by that.
    const std::size_t bytes = tile_launch(job, single, device).value().tiling.bytes;
    return !job.steps.solve && 2 * bytes + kReservedSharedBytes > device.shared_bytes_per_block;
  }
  const bool is_light =
      job.method == Method::cholesky || (job.method == Method::lu && job.type == NumberType::f32);
  return job.steps.factor && std::min(job.a.rows, job.a.cols) > (is_light ? 84 : 72);
}

int default_panel(const Job& job, bool is_full) {
  if (job.method == Method::qr) return is_full ? 32 : 64;
  return job.method == Method::cholesky && !is_full ? 128 : 64;
}

}  // namespace

bool fits_shared_memory(const Job& job, const DeviceInfo& device) {
  return tile_launch(job, shared_policy(job, device), device).has_value();
}

Policy single_launch_policy(const Job& job, const DeviceInfo& device) {
  if (has_direct_kernel(job) &&
      job.batch_count <= std::int64_t{device.multiprocessors} * kWarpLanes)
    return {.scheme = Scheme::direct};
  if (const auto found = small_kernel_of(job); found && job.b.cols <= kFewSides) {
    const Policy policy = register_policy(job, found->team, device);
    if (tile_launch(job, policy, device)) return policy;
  }
  if (suits_panels(job)) {
    const Policy policy = panel_policy(job, device);
    if (tile_launch(job, policy, device)) return policy;
  }
  return fits_shared_memory(job, device) ? shared_policy(job, device) : Policy{Scheme::global};
}

Policy default_policy(const Job& job, const DeviceInfo& device) {
  const Policy single = single_launch_policy(job, device);
  const bool is_full = fills_gpu(job, device);
  const Policy blocked{.scheme = Scheme::blocked, .panel = default_panel(job, is_full)};
  const bool wants_blocks =
      single.scheme == Scheme::global || (is_full && suits_blocks(job, single, device));
  return wants_blocks && !why_unusable(blocked, job, device) ? blocked : single;
}

std::vector<Policy> policies_for(const Job& job, const DeviceInfo& device) {
  std::vector<Policy> all{{.scheme = Scheme::direct}};
  const int extent = std::max({job.a.rows, job.a.cols, job.b.cols, 1});
  for (int threads = kWarpLanes; threads <= kMaxSmallThreads; threads *= 2) {
    for (int rounds = 1; rounds <= kMostRounds; rounds *= 2) {
      all.push_back({.scheme = Scheme::registers, .threads = threads, .rounds = rounds});
    }
  }
  for (int threads = kWarpLanes; threads <= kMaxThreads && extent > kWarpLanes; threads *= 2) {
    all.push_back({.scheme = Scheme::panels, .threads = threads});
  }
  for (int team = 1; team <= kMaxThreads && team / 2 <= extent; team *= 2) {
    if (team < extent / 12) continue;
    all.push_back({Scheme::shared, team, std::max(team, kWarpLanes)});
    if (team < kWarpLanes) all.push_back({Scheme::shared, team, 4 * kWarpLanes});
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
      if (!is_power_in(policy.threads, kWarpLanes, kMaxSmallThreads))
        return "threads must be 32, 64 or 128";
      if (!is_power_in(policy.rounds, 1, kMostRounds)) return "rounds must be 1, 2, 4 or 8";
      if (!tile_launch(job, policy, device))
        return "no kernel holds this call's matrices in registers for so many rounds";
      return std::nullopt;
    case Scheme::shared:
      if (!is_power_in(policy.team, 1, kMaxThreads)) return "team must be a power of two up to 256";
      if (!is_power_in(policy.threads, kWarpLanes, kMaxThreads) ||
          (policy.team > kWarpLanes && policy.threads != policy.team)) {
        return "threads must be 32, 64, 128 or 256, and equal to a team of more than 32";
      }
      if (!tile_launch(job, policy, device))
        return "the entries of a block do not fit in shared memory";
      return std::nullopt;
    case Scheme::panels:
      if (!is_power_in(policy.threads, kWarpLanes, kMaxThreads))
        return "threads must be 32, 64, 128 or 256";
      if (!tile_launch(job, policy, device))
        return "no kernel holds this call's matrices by panels";
      return std::nullopt;
    case Scheme::direct:
      if (!has_direct_kernel(job)) return "no kernel takes this call's matrices without tiles";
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
  if (policy.scheme == Scheme::direct) {
    return plan.launch(direct_kernel(job.method, job.type, job.a.rows),
                       {{blocks_for(job.batch_count, kWarpLanes)}, {kWarpLanes}}, job);
  }
  if (policy.uses_tiles()) {
    const auto [kernel, tiling] = *tile_launch(job, policy, plan.device());
    return plan.launch(kernel,
                       {{blocks_for(job.batch_count, tiling.entries)},
                        {static_cast<unsigned>(policy.threads)},
                        static_cast<std::size_t>(tiling.bytes)},
                       {job, tiling, tiling.a.is_image ? plan.device().multiprocessors : 0});
  }
  if (!job.list.has_address() && !job.list.empty())
    job.list = scratch_operand(job, job.list.rows, 1, plan);
  if (policy.scheme == Scheme::blocked) return plan_blocked(job, policy.panel, plan);
  const std::size_t shared_bytes = kTeamBytes + work_elements(job) * element_bytes_of(job.type);
  plan.launch(general_kernel(job.method, job.type, Place::global),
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
