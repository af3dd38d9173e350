#include "host/ragged/small.hpp"

#include <algorithm>

#include "host/matmul/operands.hpp"
#include "host/ragged/uniform.hpp"

namespace gbio::detail::ragged {
namespace {

constexpr int kMostSmallSide = 256;
constexpr int kMostSmallKib = 40;
constexpr std::int64_t kMostSmallSpan = 1 << 24;  // So that offsets fit in an int.

// The fewest entries at once with which most threads have an element in every round.
Walk walk_of(const UniformOperand& operand, int rows, int cols) {
  const int elements = rows * cols;
  int at_once = std::max(1, kSmallThreads / elements);
  while (5 * at_once * elements < 4 * round_up(at_once * elements, kSmallThreads)) ++at_once;
  return {Divisor::of(operand.along_depth ? cols : rows), Divisor::of(elements), at_once};
}

}  // namespace

Small::Small(const Problem& problem, NumberType type, const UniformProduct& shape)
    : kind_(problem.kind),
      type_(type),
      element_bytes_(problem.c.view.element_bytes),
      args_{.shape = shape,
            .alpha = problem.alpha,
            .beta = problem.beta,
            .a = {walk_of(shape.a, shape.m, shape.k)},
            .b = {walk_of(shape.b, 1, shape.k)},
            .c = {walk_of(shape.c, shape.m, shape.n)},
            .tasks = Divisor::of(kind_ == Kind::gemv ? shape.m : shape.n),
            .unit_diagonal = problem.unit_diagonal} {
  const int size = element_bytes_;
  if (kind_ == Kind::gemv) {
    const int line = (shape.k | 1) * size;
    args_.a.image = {0, shape.m * line, line, size};
    args_.b.image = {0, line, 0, size};
  } else if (kind_ == Kind::solve) {
    constexpr int kPack = level3::kChunkBytes;
    const int column = static_cast<int>(round_up(shape.m, kSolveStrip)) * size + kPack;
    const int side = (shape.m | 1) * size, last = shape.m - 1;
    const int triangle = shape.m * column | kPack;
    const bool is_lower = shape.part == level3::Part::lower;
    args_.a.image = is_lower ? Image{0, triangle, size, column}
                             : Image{last * (size + column), triangle, -size, -column};
    args_.c.image = {is_lower ? 0 : last * size, shape.n * side, is_lower ? size : -size, side};
  }
}

std::optional<Small> Small::of(const Problem& problem, NumberType type) {
  const bool is_wide = problem.c.view.element_bytes > 2;
  if (problem.kind != Kind::transpose && problem.kind != Kind::solve &&
      (problem.kind != Kind::gemv || !is_wide)) {
    return std::nullopt;
  }
  const std::optional<UniformProduct> shape = shared_shape(problem);
  if (!shape || std::max({shape->m, shape->n, shape->k}) > kMostSmallSide ||
      std::max({shape->a.span, shape->b.span, shape->c.span}) > kMostSmallSpan) {
    return std::nullopt;
  }
  const Small small{problem, type, *shape};
  return small.entry_bytes() < kMostSmallKib * 1024 ? std::optional{small} : std::nullopt;
}

// Of shared memory; of a transpose, those that it reads.
int Small::entry_bytes() const {
  const int staged = args_.a.image.entry_step + args_.b.image.entry_step + args_.c.image.entry_step;
  return kAddressBytes + (staged > 0 ? staged : args_.c.walk.elements.value * element_bytes_);
}

bool Small::suits() const {
  const UniformProduct& shape = args_.shape;
  return kind_ == Kind::transpose ? shape.m * shape.n <= (element_bytes_ == 2 ? 256 : 400)
         : kind_ == Kind::gemv    ? shape.m * shape.k <= (level3::is_complex(type_) ? 32 * 32 : 400)
                                  : shape.m <= (shape.n <= 16 ? 40 : 24);
}

RaggedPolicy Small::preferred() const {
  const int for_solve = entry_bytes() > 8192 ? 32 : 24;
  const int kib = kind_ == Kind::transpose ? 8 : kind_ == Kind::gemv ? 16 : for_solve;
  return {RaggedMethod::small, {kSmallThreads, kib}};
}

std::vector<RaggedPolicy> Small::worth_trying() {
  std::vector<RaggedPolicy> all;
  for (const int kib : {8, 16, 24, 32}) all.push_back({RaggedMethod::small, {kSmallThreads, kib}});
  return all;
}

std::optional<std::string> Small::why_unusable(const RaggedPolicy& policy) {
  if (policy.block.kib < 1 || policy.block.kib > kMostSmallKib) return "kib must be from 1 to 40";
  return std::nullopt;
}

void Small::plan(const RaggedPolicy& policy, Plan& plan) const {
  const std::int64_t count = args_.shape.batch_count;
  SmallArgs args = args_;
  // A short batch is spread over the GPU, and the tasks of a long one fill whole rounds.
  args.entries = static_cast<int>(
      std::clamp<std::int64_t>(count / (4 * std::max(1, plan.device().multiprocessors)), 1,
                               std::max(1, policy.block.kib * 1024 / entry_bytes())));
  const int round = kind_ == Kind::transpose ? 8 * args.c.walk.entries_at_once
                                             : std::max(1, kSmallThreads / args.tasks.value);
  if (args.entries > round) args.entries -= args.entries % round;

  auto bytes = static_cast<int>(round_up(args.entries * kAddressBytes, level3::kChunkBytes));
  for (SmallOperand* operand : {&args.a, &args.b, &args.c}) {
    operand->image.first += bytes;
    bytes += args.entries * operand->image.entry_step;
  }
  plan.launch(small_kernel(kind_, type_, element_bytes_),
              {{static_cast<unsigned>(divide_up(count, args.entries))},
               {kSmallThreads},
               static_cast<std::size_t>(bytes)},
              args);
}

}  // namespace gbio::detail::ragged
