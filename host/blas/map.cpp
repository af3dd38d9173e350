// copy, swap, scal, axpy and ger: their checks, their plan and their CPU back end.
#include "kernels/blas/map.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "host/blas/call.hpp"

namespace gbio::detail {

using namespace blas;

namespace {

bool is_rank_one(const BlasCall& call) {
  return call.routine == BlasOp::ger || call.routine == BlasOp::gerc;
}

std::array<Strided*, 3> vector_operands(MapProblem& problem) {
  return {&problem.target, &problem.x, &problem.alpha.memory};
}

// Walks one axis of a vector problem from its other end.
void reverse(MapProblem& problem, std::int64_t Index::*axis, const BlasCall& call) {
  for (Strided* operand : vector_operands(problem)) {
    const int bytes =
        operand == &problem.alpha.memory ? call.alpha.element_bytes : call.x.element_bytes;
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

MapProblem vector_problem(const BlasCall& call) {
  const VectorLayout& layout = call.x.layout;
  MapProblem problem{.op = call.routine == BlasOp::copy   ? MapOp::copy
                           : call.routine == BlasOp::swap ? MapOp::swap
                           : call.routine == BlasOp::scal ? MapOp::scal
                                                          : MapOp::axpy};
  if (layout.empty() || (call.routine == BlasOp::axpy && call.alpha.is(0))) return problem;
  problem.extent = {layout.batch_count, 1, layout.n};
  problem.x = along_items(call.x);
  problem.target = call.routine == BlasOp::scal ? problem.x : along_items(call.y);
  problem.alpha = coefficient_of(call.alpha, layout.batch_count);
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
         is_in_packs(problem.target) && (problem.op == MapOp::ger || is_in_packs(problem.x));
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
    const std::uintptr_t next_row = step.row - problem.extent.item * step.item;
    const std::uintptr_t next_entry = step.entry - problem.extent.row * step.row;
    return Jumps{args.hop.entry * step.entry + args.hop.row * step.row + args.hop.item * step.item,
                 next_row, next_entry + (problem.op == MapOp::ger ? 0 : next_row)};
  };
  args.target = jumps(problem.target, call.x.element_bytes);
  args.x = jumps(problem.x, call.x.element_bytes);
  args.y = jumps(problem.y, call.x.element_bytes);
  args.alpha = jumps(problem.alpha.memory, call.alpha.element_bytes);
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
    case MapOp::ger:
      const Wide<T> y = conjugate_if(problem.conjugate_y, widen(*problem.y.at<T>(index)));
      target = add_scaled(is_zero(alpha), alpha * y, conjugate_if(problem.conjugate_x, widen(x)),
                          target);
  }
}

}  // namespace

void MapRoutine::validate() const {
  const Check check{name_of(call_.routine)};
  const auto& [routine, type, x, y, alpha, a, beta, op] = call_;
  const std::int64_t count = x.layout.batch_count;
  const bool writes = is_rank_one(call_) ? !a.layout.empty() : !x.layout.empty();
  const bool scales = routine != BlasOp::copy && routine != BlasOp::swap;
  const bool reads = writes && !(scales && alpha.is(0));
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
}

TuningKey MapRoutine::classify() const {
  TuningKey key = key_of(call_);
  key.add("aligned", allows_packs(problem_of(call_), call_.x.element_bytes) ? "yes" : "no");
  return key;
}

bool MapRoutine::take_fingerprint(Fingerprint& call) const {
  call = fingerprint_of(call_, false);
  return true;
}

Params MapRoutine::default_params(const DeviceInfo&) const {
  // The narrow kernel of ger keeps more bytes of doubles in flight.
  const bool narrow_is_faster =
      is_rank_one(call_) && (call_.type == NumberType::f64 || call_.type == NumberType::c64);
  return {{"threads", 128}, {"wide", narrow_is_faster ? 0 : 1}};
}

std::vector<Params> MapRoutine::variants(const DeviceInfo& device) const {
  const std::int64_t usual = default_params(device).at("wide");
  const bool has_wide = allows_packs(problem_of(call_), call_.x.element_bytes);
  std::vector<Params> all;
  for (int threads = 64; threads <= kMaxMapThreads; threads *= 2) {
    all.push_back({{"threads", threads}, {"wide", usual}});
    if (has_wide) all.push_back({{"threads", threads}, {"wide", 1 - usual}});
  }
  return all;
}

std::optional<std::string> MapRoutine::why_unusable(const Params& params, const DeviceInfo&) const {
  return why_out_of_range(params, {{"threads", 32, kMaxMapThreads}, {"wide", 0, 1}});
}

void MapRoutine::plan(const Params& params, Plan& plan) const {
  MapArgs args{.problem = problem_of(call_)};
  const Index& extent = args.problem.extent;
  const int bytes = call_.x.element_bytes;
  const auto threads = static_cast<unsigned>(params.at("threads"));
  const bool wide = params.at("wide") != 0 && allows_packs(args.problem, bytes);
  args.elements = extent.entry * extent.row * extent.item;
  std::int64_t blocks = 0;
  if (args.elements > 0) {
    args.items = WideDivisor{extent.item};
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
