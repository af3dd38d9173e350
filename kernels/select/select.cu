// The selection kernels that give each read a thread, and the table of all of them.
#include "kernels/select/page.cuh"
#include "kernels/select/round.cuh"

namespace gbio::detail::selection {
namespace {

template <class Work>
__global__ void __launch_bounds__(kThreads) for_each(const ForEach<Work> args) {
  if (thread_number() < args.count) args.work(thread_number());
}

// Weighs every `stride`-th quad from `first` on, with several loads in flight.
template <class Word>
GBIO_DEVICE void weigh_quads(const Start& args, Head head, unsigned quads, unsigned first,
                             unsigned stride) {
  constexpr unsigned kInFlight = 12 / sizeof(Word);
#pragma unroll 1
  for (; first < quads; first += kInFlight * stride) {
    Quad<Word> slots[kInFlight] = {};
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      if (first + i * stride < quads) slots[i] = args.slots<Word>(head, first + i * stride);
    }
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      if (first + i * stride < quads) args.weigh(head, first + i * stride, slots[i]);
    }
  }
}

// select_init. A lane weighs its own list if that is short; the warp shares each long one.
__global__ void __launch_bounds__(kThreads) start(const Start args) {
  const std::int64_t read = thread_number();
  const bool weighs = read < args.lists.reads && args.randomized;
  const Head head = weighs ? args.lists.heads[read] : Head{};
  const unsigned quads = weighs ? quads_of(args.lists.lengths[read]) : 0;
  if (read < args.lists.reads) args.enqueue(read);
  if (!head.is_long()) weigh_quads<ShortWord>(args, head, quads, 0, 1);
  for (unsigned lanes = warp::ballot(head.is_long()); lanes != 0; lanes &= lanes - 1) {
    const int owner = warp::first_lane(lanes);
    const Head long_head{warp::from(head.bits, owner)};
    weigh_quads<LongWord>(args, long_head, warp::from(quads, owner), warp::lane(), warp::kLanes);
  }
}

template <class Row, bool kRandomized>
StepKernels step_kernels() {
  return {kernel_handle<step_short<Row, kRandomized>>(),
          kernel_handle<step_long<Row, kRandomized>>()};
}

template <class Row>
RowKernels<Row> row_kernels() {
  return {kernel_handle<for_each<Measure<Row>>>(),
          kernel_handle<for_each<Fill<Row>>>(),
          step_kernels<Row, false>(),
          step_kernels<Row, true>(),
          kernel_handle<write_round<Row>>(),
          kernel_handle<write_index<Row>>(),
          kernel_handle<write_page<Row>>()};
}

}  // namespace

const Kernels& kernels() {
  static const Kernels table{row_kernels<std::uint32_t>(),
                             row_kernels<std::uint64_t>(),
                             kernel_handle<for_each<CheckOffsets>>(),
                             kernel_handle<for_each<Update>>(),
                             kernel_handle<for_each<ResetQueue>>(),
                             kernel_handle<start>(),
                             kernel_handle<count_index>()};
  return table;
}

}  // namespace gbio::detail::selection
