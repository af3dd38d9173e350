#include "host/ragged/equal_transposes.hpp"

#include "host/ragged/gathering.hpp"
#include "host/ragged/uniform.hpp"

namespace gbio::detail::ragged {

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
RaggedPolicy EqualTransposes::preferred() const {
  constexpr int kSector = 32;
  const level3::BlockSize usual{128, 21}, large{256, 40};
  const bool is_cut = shape_.m * shape_.n * element_bytes_ > usual.kib * kTileBytesPerKib;
  const bool cuts_sectors = is_cut && (shape_.m | shape_.n) % (kSector / element_bytes_) != 0;
  return {RaggedMethod::transpose, cuts_sectors ? large : usual};
}

std::vector<RaggedPolicy> EqualTransposes::worth_trying() {
  std::vector<RaggedPolicy> all;
  for (const level3::BlockSize size : {level3::BlockSize{128, 21}, {128, 30}, {256, 40}})
    all.push_back({RaggedMethod::transpose, size});
  return all;
}

std::optional<std::string> EqualTransposes::why_unusable(const RaggedPolicy& policy) {
  if (policy.block.kib < 1 || policy.block.kib > 40) return "kib must be from 1 to 40";
  return level3::why_unusable_threads(policy.block.threads);
}

void EqualTransposes::plan(const RaggedPolicy& policy, Plan& plan) const {
  launch_transpose(shape_, element_bytes_,
                   gather_for_transpose(shape_, element_bytes_, policy.block, plan.device()), plan);
}

}  // namespace gbio::detail::ragged
