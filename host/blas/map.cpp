// The element-wise routines and ger: their checks, their plan and their CPU back end.
#include "kernels/blas/map.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "host/blas/call.hpp"

namespace gbio::detail {

using namespace blas;

namespace {

struct MapPolicy {
  int threads;
  bool wide;  // Whether to use accesses of 16 bytes where the operands allow them.

  void fields(auto&& field) {
    field("threads", threads);
    field("wide", wide);
  }
};

bool is_rank_one(const BlasCall& call) {
  return call.routine == BlasOp::ger || call.routine == BlasOp::gerc;
}

std::array<Strided*, 5> vector_operands(MapProblem& problem) {
  return {&problem.target, &problem.x, &problem.y, &problem.alpha.memory, &problem.beta.memory};
}

// Walks one axis of a vector problem from its other end.
void reverse(MapProblem& problem, std::int64_t Index::*axis, const BlasCall& call) {
  for (Strided* operand : vector_operands(problem)) {
    const bool is_scalar = operand == &problem.alpha.memory || operand == &problem.beta.memory;
    const int bytes = is_scalar ? call.alpha.element_bytes : call.x.element_bytes;
    std::int64_t& step = operand->step.*axis;
    operand->origin =
        static_cast<char*>(operand->origin) + (problem.extent.*axis - 1) * step * bytes;
    step = -step;
  }
}

// The order of the elements is free. This one walks the target upwards, smallest step first, and
// joins the two axes if every operand allows it.
void order_by_address(MapProblem& problem, const BlasCall& call) {
  Index& extent = problem.extent;
  const Index& step = problem.target.step;
  if (extent.item == 1 || (extent.entry > 1 && std::abs(step.entry) < std::abs(step.item))) {
    std::swap(extent.entry, extent.item);
    for (Strided* operand : vector_operands(problem)) {
      std::swap(operand->step.entry, operand->step.item);
    }
  }
  if (step.entry < 0) reverse(problem, &Index::entry, call);
  if (step.item < 0) reverse(problem, &Index::item, call);
  const auto continues = [&](const Strided* operand) {
    return operand->step.entry == operand->step.item * extent.item;
  };
  if (std::ranges::all_of(vector_operands(problem), continues)) {
    extent = {1, 1, extent.entry * extent.item};
    for (Strided* operand : vector_operands(problem)) operand->step.entry = 0;
  }
}

MapOp vector_op_of(const BlasCall& call) {
  switch (call.routine) {
    case BlasOp::copy:
      return MapOp::copy;
    case BlasOp::swap:
      return MapOp::swap;
    case BlasOp::scal:
      return MapOp::scal;
    case BlasOp::axpy:
      return MapOp::axpy;
    case BlasOp::axpby:
      return MapOp::axpby;
    case BlasOp::multiply:
      return MapOp::multiply;
    default:
      return call.keep_zeros ? MapOp::divide_keeping_zeros : MapOp::divide;
  }
}

MapProblem vector_problem(const BlasCall& call) {
  const VectorLayout& layout = call.x.layout;
  MapProblem problem{.op = vector_op_of(call)};
  if (layout.empty() || (call.routine == BlasOp::axpy && call.alpha.is(0))) return problem;
  problem.extent = {layout.batch_count, 1, layout.n};
  problem.x = along_items(call.x);
  problem.target =
      call.routine == BlasOp::scal ? problem.x : along_items(has_z(call) ? call.z : call.y);
  if (is_combination(problem.op)) problem.y = along_items(call.y);
  problem.alpha = coefficient_of(call.alpha, layout.batch_count);
  problem.beta = coefficient_of(call.beta, layout.batch_count);
  order_by_address(problem, call);
  return problem;
}

MapProblem rank_one_problem(const BlasCall& call) {
  const MatrixLayout& layout = call.a.layout;
  if (layout.empty() || call.alpha.is(0)) return {.op = MapOp::ger};
  const bool y_along_items = layout.order == Order::row_major;
  const bool conjugate = call.routine == BlasOp::gerc;
  return {.op = MapOp::ger,
          .conjugate_x = conjugate && y_along_items,
          .conjugate_y = conjugate && !y_along_items,
          .extent = {layout.batch_count, layout.outer(), layout.inner()},
          .target = as_stored(call.a),
          .x = along_items(y_along_items ? call.y : call.x),
          .y = along_rows(y_along_items ? call.x : call.y),
          .alpha = coefficient_of(call.alpha, layout.batch_count)};
}

// With nothing to do, all its extents are 0.
MapProblem problem_of(const BlasCall& call) {
  return is_rank_one(call) ? rank_one_problem(call) : vector_problem(call);
}

// Whether the problem meets the invariants of a wide kernel.
bool allows_packs(const MapProblem& problem, int element_bytes) {
  const Index& extent = problem.extent;
  const int pack = kPackBytes / element_bytes;
  const int skew = misalignment(problem.target);
  const auto is_in_packs = [&](const Strided& operand) {
    const Index& step = operand.step;
    const bool gapless = (extent.row == 1 || step.row == extent.item) &&
                         (extent.entry == 1 || step.entry == extent.row * extent.item);
    const bool aligned_rows =
        skew == 0 && ((extent.item | step.row | step.entry) & (pack - 1)) == 0;
    return step.item == 1 && misalignment(operand) == skew && (gapless || aligned_rows);
  };
  return extent.item >= pack && skew % element_bytes == 0 && problem.alpha.memory.step.item == 0 &&
         problem.beta.memory.step.item == 0 && is_in_packs(problem.target) &&
         (problem.op == MapOp::ger || is_in_packs(problem.x)) &&
         (!is_combination(problem.op) || is_in_packs(problem.y));
}

// Whether padded vectors start on packs, so that only the last pack of each is short.
bool allows_short_packs(MapProblem problem, int element_bytes) {
  if (problem.op == MapOp::ger || problem.extent.entry < 2 || misalignment(problem.target) != 0)
    return false;
  const int pack = kPackBytes / element_bytes;
  const bool is_worth_it = problem.extent.item > pack / 2;
  problem.extent.item = round_up(problem.extent.item, pack);
  return is_worth_it && allows_packs(problem, element_bytes);
}

// Prepares the additions that take a thread `distance` elements further.
void set_hop(MapArgs& args, std::int64_t distance, const BlasCall& call) {
  const MapProblem& problem = args.problem;
  const auto [lines, item] = args.items.divide(distance);
  const auto [entry, row] = args.rows.divide(lines);
  args.hop = {entry, row, item};
  const auto jumps = [&](const Strided& operand, std::uintptr_t bytes) {
    const Axes<std::uintptr_t> step{operand.step.entry * bytes, operand.step.row * bytes,
                                    operand.step.item * bytes};
    const std::uintptr_t next_row = step.row - args.items.value() * step.item;
    const std::uintptr_t next_entry = step.entry - problem.extent.row * step.row;
    return Jumps{args.hop.entry * step.entry + args.hop.row * step.row + args.hop.item * step.item,
                 next_row, next_entry + (problem.op == MapOp::ger ? 0 : next_row)};
  };
  args.target = jumps(problem.target, call.x.element_bytes);
  args.x = jumps(problem.x, call.x.element_bytes);
  args.y = jumps(problem.y, call.x.element_bytes);
  args.alpha = jumps(problem.alpha.memory, call.alpha.element_bytes);
  args.beta = jumps(problem.beta.memory, call.beta.element_bytes);
}

template <class T>
void update(const MapProblem& problem, const Index& index) {
  T& target = *problem.target.at<T>(index);
  T& x = *problem.x.at<T>(index);
  const auto alpha = problem.alpha.at<Wide<T>>(index);
  switch (problem.op) {
    case MapOp::copy:
      target = x;
      return;
    case MapOp::swap:
      return std::swap(target, x);
    case MapOp::scal:
      target = narrow<T>(scaled(alpha, widen(target)));
      return;
    case MapOp::axpy:
      target = add_scaled(is_zero(alpha), alpha, widen(x), target);
      return;
    case MapOp::axpby:
    case MapOp::multiply:
    case MapOp::divide:
    case MapOp::divide_keeping_zeros:
      target =
          combine(problem.op, alpha, x, problem.beta.at<Wide<T>>(index), *problem.y.at<T>(index));
      return;
    case MapOp::ger:
      const Wide<T> y = conjugate_if(problem.conjugate_y, widen(*problem.y.at<T>(index)));
      target = add_scaled(is_zero(alpha), alpha * y, conjugate_if(problem.conjugate_x, widen(x)),
                          target);
  }
}

void validate_with_z(const BlasCall& call) {
  const Check check{name_of(call.routine)};
  const VectorLayout& z = call.z.layout;
  check.input("x", call.x);
  check.input("y", call.y);
  check.output("z", call.z);
  check.equal("x.n", call.x.layout.n, "z.n", z.n);
  check.equal("y.n", call.y.layout.n, "z.n", z.n);
  check.equal("x.batch_count", call.x.layout.batch_count, "z.batch_count", z.batch_count);
  check.equal("y.batch_count", call.y.layout.batch_count, "z.batch_count", z.batch_count);
}

MapPolicy default_map_policy(const BlasCall& call) {
  // The narrow kernel of ger keeps more bytes of doubles in flight.
  const bool narrow_is_faster =
      is_rank_one(call) && (call.type == NumberType::f64 || call.type == NumberType::c64);
  return {.threads = 128, .wide = !narrow_is_faster};
}

}  // namespace

MapRoutine::MapRoutine(const BlasCall& call) : call_(call) {
  if (call.routine == BlasOp::swap || call.routine == BlasOp::scal) return;
  const std::int64_t count = is_rank_one(call) ? call.a.layout.batch_count
                             : has_z(call)     ? call.z.layout.batch_count
                                               : call.y.layout.batch_count;
  call_.x.broadcast_single(count);
  call_.y.broadcast_single(count);
}

void MapRoutine::validate() const {
  if (has_z(call_)) return validate_with_z(call_);
  const Check check{name_of(call_.routine)};
  const auto& [routine, type, x, y, alpha, a, beta, op, z, keep_zeros] = call_;
  const std::int64_t count = x.layout.batch_count;
  const bool writes = is_rank_one(call_) ? !a.layout.empty() : !x.layout.empty();
  const bool scales = routine != BlasOp::copy && routine != BlasOp::swap;
  const bool reads = writes && !(scales && routine != BlasOp::axpby && alpha.is(0));
  if (routine == BlasOp::swap || routine == BlasOp::scal) {
    check.output("x", x);
  } else {
    check.input("x", x, reads);
  }
  if (is_rank_one(call_)) {
    check.input("y", y, reads);
    check.output("a", a);
    check.equal("x.n", x.layout.n, "a.rows", a.layout.rows);
    check.equal("y.n", y.layout.n, "a.cols", a.layout.cols);
    check.equal("x.batch_count", count, "a.batch_count", a.layout.batch_count);
    check.apart("a", a, "x", x);
    check.apart("a", a, "y", y);
  } else if (routine != BlasOp::scal) {
    check.output("y", y);
    check.equal("x.n", x.layout.n, "y.n", y.layout.n);
  }
  if (routine != BlasOp::scal) {
    check.equal("x.batch_count", count, "y.batch_count", y.layout.batch_count);
  }
  check.scalar("alpha", alpha, count, writes);
  check.scalar("beta", beta, count, writes);
}

void MapRoutine::describe(Description& call) const {
  describe_operands(call_, call);
  call.add("aligned", allows_packs(problem_of(call_), call_.x.element_bytes) ? "yes" : "no")
      .ignore_target();
}

Params MapRoutine::default_params(const DeviceInfo&) const {
  return to_params(default_map_policy(call_));
}

std::vector<Params> MapRoutine::variants(const DeviceInfo&) const {
  const bool usual = default_map_policy(call_).wide;
  const MapProblem problem = problem_of(call_);
  const int bytes = call_.x.element_bytes;
  const bool has_wide = allows_packs(problem, bytes) || allows_short_packs(problem, bytes);
  std::vector<MapPolicy> all;
  for (int threads = 64; threads <= kMaxMapThreads; threads *= 2) {
    all.push_back({threads, usual});
    if (has_wide) all.push_back({threads, !usual});
  }
  return to_params(all);
}

std::optional<std::string> MapRoutine::why_unusable(const Params& params, const DeviceInfo&) const {
  if (auto reason = why_malformed<MapPolicy>(params)) return reason;
  return why_out_of_range("threads", from_params<MapPolicy>(params).threads, 32, kMaxMapThreads);
}

void MapRoutine::plan(const Params& params, Plan& plan) const {
  MapArgs args{.problem = problem_of(call_)};
  const Index& extent = args.problem.extent;
  const int bytes = call_.x.element_bytes;
  const auto policy = from_params<MapPolicy>(params);
  const auto threads = static_cast<unsigned>(policy.threads);
  const bool has_packs = policy.wide && allows_packs(args.problem, bytes);
  args.has_short_packs = policy.wide && !has_packs && allows_short_packs(args.problem, bytes);
  const bool wide = has_packs || args.has_short_packs;
  const std::int64_t items =
      args.has_short_packs ? round_up(extent.item, kPackBytes / bytes) : extent.item;
  args.elements = extent.entry * extent.row * items;
  std::int64_t blocks = 0;
  if (args.elements > 0) {
    args.items = WideDivisor{items};
    args.rows = WideDivisor{extent.row};
    args.head = wide ? (kPackBytes - misalignment(args.problem.target)) % kPackBytes / bytes : 0;
    const int pack = wide ? kPackBytes / bytes : 1;
    args.packs = (args.elements - args.head) / pack;
    set_hop(args, threads * pack, call_);
    const int per_thread = packs_per_thread(wide, bytes);
    blocks = std::max<std::int64_t>(1, divide_up(args.packs, threads * per_thread));
  }
  plan.launch(map_kernel(args.problem.op, call_.type, wide), {grid_of(blocks), {threads}}, args);
}

void MapRoutine::run_cpu(const Context&) const {
  const MapProblem problem = problem_of(call_);
  with_type(call_.type, [&]<class T>(T) {
    for (std::int64_t entry = 0; entry < problem.extent.entry; ++entry) {
      for (std::int64_t row = 0; row < problem.extent.row; ++row) {
        for (std::int64_t item = 0; item < problem.extent.item; ++item) {
          update<T>(problem, {entry, row, item});
        }
      }
    }
  });
}

}  // namespace gbio::detail
