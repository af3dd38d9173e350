#include "host/ragged/equal_transposes.hpp"

#include "host/ragged/gathering.hpp"
#include "host/ragged/uniform.hpp"
#include "host/runtime/message.hpp"

namespace gbio::detail::ragged {
namespace {

constexpr level3::BlockSize kUsualBlock{128, 21};
constexpr level3::BlockSize kLargeBlocks[] = {{256, 40}, {256, 55}, {256, 74}};

// Short lines are padded, so a tile may take a fifth more than it aims at.
int most_kib(const DeviceInfo& device) {
  return static_cast<int>(device.shared_bytes_per_block / 1024 * 5 / 6);
}

}  // namespace

std::optional<EqualTransposes> EqualTransposes::of(const Problem& problem) {
  const int bytes = problem.c.view.element_bytes;
  if (problem.kind != Kind::transpose || problem.a.conjugate || bytes < 2 || bytes > 8 ||
      std::min(problem.a.view.alignment, problem.c.view.alignment) < bytes) {
    return std::nullopt;
  }
  const std::optional<UniformProduct> shape = shared_shape(problem);
  if (!shape || largest_extent(*shape) > kMostGatheredBytes / bytes) return std::nullopt;
  return EqualTransposes{*shape, bytes};
}

// A larger block is worth it if it saves cutting sectors.
RaggedPolicy EqualTransposes::preferred(const DeviceInfo& device) const {
  constexpr int kSector = 32;
  level3::BlockSize block = kUsualBlock;
  const bool cuts_sectors = (shape_.m | shape_.n) % (kSector / element_bytes_) != 0;
  for (const level3::BlockSize larger : kLargeBlocks) {
    const bool is_cut = entry_bytes() > block.kib * kTileBytesPerKib;
    if (cuts_sectors && is_cut && larger.kib <= most_kib(device)) block = larger;
  }
  return {RaggedMethod::transpose, block};
}

std::vector<RaggedPolicy> EqualTransposes::worth_trying(const DeviceInfo& device) {
  std::vector<RaggedPolicy> all{{RaggedMethod::transpose, kUsualBlock},
                                {RaggedMethod::transpose, {128, 30}}};
  for (const level3::BlockSize size : kLargeBlocks) {
    if (size.kib <= most_kib(device)) all.push_back({RaggedMethod::transpose, size});
  }
  return all;
}

std::optional<std::string> EqualTransposes::why_unusable(const RaggedPolicy& policy,
                                                         const DeviceInfo& device) {
  if (policy.block.kib < 1 || policy.block.kib > most_kib(device))
    return concat("kib must be from 1 to ", most_kib(device));
  return level3::why_unusable_threads(policy.block.threads);
}

void EqualTransposes::plan(const RaggedPolicy& policy, Plan& plan) const {
  launch_transpose(shape_, element_bytes_,
                   gather_for_transpose(shape_, element_bytes_, policy.block, plan.device()), plan);
}

}  // namespace gbio::detail::ragged
