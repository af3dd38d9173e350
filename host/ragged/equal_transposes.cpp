#include "host/ragged/equal_transposes.hpp"

#include "host/ragged/gathering.hpp"
#include "host/ragged/uniform.hpp"
#include "kernels/matmul/tensor.hpp"

namespace gbio::detail::ragged {
namespace {

constexpr level3::BlockSize kUsualBlock{128, 21};
constexpr level3::BlockSize kLargeBlocks[] = {{256, 40}, {256, 55}, {256, 74}};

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
  level3::BlockSize block = kUsualBlock;
  const bool cuts_sectors = (shape_.m | shape_.n) % (level3::kSectorBytes / element_bytes_) != 0;
  for (const level3::BlockSize larger : kLargeBlocks) {
    const bool is_cut = entry_bytes() > block.kib * kTileBytesPerKib;
    if (cuts_sectors && is_cut && larger.fits(device)) block = larger;
  }
  return {RaggedMethod::transpose, block};
}

std::vector<RaggedPolicy> EqualTransposes::worth_trying(const DeviceInfo& device) {
  std::vector<RaggedPolicy> all{{RaggedMethod::transpose, kUsualBlock},
                                {RaggedMethod::transpose, {128, 30}}};
  for (const level3::BlockSize size : kLargeBlocks) {
    if (size.fits(device)) all.push_back({RaggedMethod::transpose, size});
  }
  return all;
}

void EqualTransposes::plan(const RaggedPolicy& policy, Plan& plan) const {
  launch_transpose(shape_, element_bytes_,
                   gather_for_transpose(shape_, element_bytes_, policy.block, plan.device()), plan);
}

}  // namespace gbio::detail::ragged
