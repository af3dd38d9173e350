#include "host/ragged/equal_vectors.hpp"

#include <bit>

#include "host/matmul/operands.hpp"
#include "host/ragged/uniform.hpp"

namespace gbio::detail::ragged {
namespace {

constexpr int kMostPieceKib = 64;
constexpr int kWarpLaneBits = 5;

RaggedPolicy with_pieces_of(int kib) {
  return {RaggedMethod::equal_vectors, {kVectorThreads, kib}};
}

}  // namespace

EqualVectors::EqualVectors(const Problem& problem, NumberType type, const UniformProduct& shape)
    : kernel_(equal_vector_kernel(problem, type)),
      reduces_(problem.kind == Kind::reduce),
      element_bytes_(level3::size_of(type)),
      args_{.shape = shape,
            .alpha = problem.alpha,
            .beta = problem.beta,
            .map = problem.map,
            .reduce = problem.reduce,
            .results = problem.results,
            .has_b = problem.b.is_used} {}

std::optional<EqualVectors> EqualVectors::of(const Problem& problem, NumberType type) {
  if ((problem.kind != Kind::map && problem.kind != Kind::reduce) || level3::is_complex(type))
    return std::nullopt;
  const std::optional<UniformProduct> shape = shared_length(problem);
  // Inputs that are broadcast may stand for more elements than a grid can count.
  if (!shape || shape->batch_count * shape->m > kMostTasks) return std::nullopt;
  return EqualVectors{problem, type, *shape};
}

RaggedPolicy EqualVectors::preferred() const {
  if (reduces_) return with_pieces_of(8);
  // A vector of little more than 1 KiB is best left whole.
  return with_pieces_of(args_.shape.m <= 1536 / element_bytes_ ? 2 : 1);
}

std::vector<RaggedPolicy> EqualVectors::worth_trying() {
  return {with_pieces_of(1), with_pieces_of(2), with_pieces_of(4), with_pieces_of(8),
          with_pieces_of(16)};
}

std::optional<std::string> EqualVectors::why_unusable(const RaggedPolicy& policy) {
  if (policy.block.kib < 1 || policy.block.kib > kMostPieceKib) return "kib must be from 1 to 64";
  return std::nullopt;
}

void EqualVectors::plan(const RaggedPolicy& policy, Plan& plan) const {
  const std::int64_t count = args_.shape.batch_count, length = args_.shape.m;
  EqualVectorArgs args = args_;
  // Pieces of about one length, in whole lines of the cache.
  const std::int64_t fewest = divide_up(length, policy.block.kib * 1024 / element_bytes_);
  args.piece_length = static_cast<int>(round_up(divide_up(length, fewest), 128 / element_bytes_));
  const std::int64_t pieces = divide_up(length, args.piece_length);
  args.pieces = WideDivisor{pieces};
  // A lane gets a few chunks, which pays for finding them, but a team still covers whole sectors.
  const auto chunks =
      static_cast<std::uint64_t>(divide_up(length * element_bytes_, level3::kChunkBytes));
  const int least_bits = chunks > 4 ? 2 : chunks > 2 ? 1 : 0;
  args.lane_bits =
      std::clamp(static_cast<int>(std::bit_width(chunks / 3)) - 1, least_bits, kWarpLaneBits);
  if (reduces_ && pieces > 1) args.parts = plan.scratch<char>(count * pieces * blas::kMaxFoldBytes);
  const auto launch = [&](std::int64_t threads) {
    plan.launch(kernel_,
                {{static_cast<unsigned>(divide_up(threads, kVectorThreads))}, {kVectorThreads}},
                args);
  };
  launch(count * pieces << args.lane_bits);
  args.merges = reduces_ && pieces > 1;
  if (args.merges) launch(count << kWarpLaneBits);
}

}  // namespace gbio::detail::ragged
