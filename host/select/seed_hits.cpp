// Builds a batch's lists on the back end that will use them.
#include <limits>
#include <numeric>

#include "host/primitives/primitives.hpp"
#include "host/select/stores.hpp"

namespace gbio {
namespace detail::selection {
namespace {

constexpr const char* kName = "SeedHits";

// One pass over the reads, and optionally a prefix sum of one value for each and one more.
template <class Work>
class Pass final : public SelectRoutine {
 public:
  Pass(Kernel<ForEach<Work>> kernel, std::int64_t reads, const Work& work,
       std::int64_t* sums = nullptr)
      : SelectRoutine(kName), kernel_(kernel), reads_(reads), work_(work), sums_(sums) {}

  void validate() const override {}
  void plan(const Params&, Plan& plan) const override {
    plan_for_each(plan, kernel_, reads_, work_);
    if (sums_ != nullptr) detail::plan_exclusive_sum(plan, sums_, sums_, reads_ + 1);
  }
  void run_cpu(const Context& ctx) const override {
    for_each_on_host(ctx, reads_, work_);
    if (sums_ != nullptr) std::exclusive_scan(sums_, sums_ + reads_ + 1, sums_, std::int64_t{0});
  }

 private:
  Kernel<ForEach<Work>> kernel_;
  std::int64_t reads_;
  Work work_;
  std::int64_t* sums_;
};

template <class T>
T* allocate_zeroed(SeedStore& store, std::int64_t count) {
  void* memory =
      store.memory.emplace_back(allocate(store.ctx, count, sizeof(T), Memory::device)).get();
  store.ctx.fill_bytes(memory, 0, count * sizeof(T));
  return static_cast<T*>(memory);
}

template <class Row>
[[noreturn]] void refuse_ranges(std::int64_t read, const std::vector<SeedRange<Row>>& ranges) {
  const auto bad = std::find_if_not(ranges.begin(), ranges.end(), is_valid<Row>);
  if (bad == ranges.end()) {
    refuse(kName, "read ", read, " has more than ", kSelectMaxRanges, " ranges");
  }
  const std::string which = concat("range ", bad - ranges.begin(), " of read ", read, ", [",
                                   bad->begin, ", ", bad->end, "), ");
  if (bad->end < bad->begin) refuse(kName, which, "ends before it begins");
  if (bad->position > kSelectMaxPosition) {
    refuse(kName, which, "has position ", bad->position, ", but the limit is ", kSelectMaxPosition);
  }
  refuse(kName, which, "has more than ", kSelectMaxRangeSize, " rows");
}

template <class Row>
Survey require_no_fault(const Buffer<Survey>& surveyed, const Source<Row>& source,
                        std::int64_t ranges) {
  const Survey survey = surveyed.to_host().front();
  if (!survey.fault.any()) return survey;
  const std::int64_t read = survey.fault.value();
  const auto ends = download(surveyed.context(), source.offsets + read, 2);
  if (survey.fault.kind() == FirstFault::offsets) {
    refuse(kName, "offsets of read ", read, " are ", ends[0], " and ", ends[1],
           ", but offsets must ascend from 0 to the number of ranges, ", ranges);
  }
  refuse_ranges(read, download(surveyed.context(), source.ranges + ends[0], ends[1] - ends[0]));
}

template <class Row>
void build(SeedStore& store, Span<const std::int64_t> given_offsets,
           Span<const SeedRange<Row>> given_ranges, std::int64_t max_hits) {
  const Context& ctx = store.ctx;
  Lists& lists = store.lists;
  // Copied, since the caller's arrays may be where the back end cannot read them.
  const Buffer<std::int64_t> offsets{ctx, given_offsets};
  const Buffer<SeedRange<Row>> ranges{ctx, given_ranges};
  const Source<Row> source{offsets.data(), ranges.data(),
                           max_hits > 0 ? max_hits : std::numeric_limits<std::int64_t>::max()};

  Buffer<Survey> surveyed{ctx, 1};
  ctx.fill_bytes(surveyed.data(), 0, surveyed.bytes());
  Pass{kernels().check_offsets, lists.reads, {offsets, ranges.size(), surveyed.data()}}.run(ctx);
  require_no_fault(surveyed, source, ranges.size());

  Buffer<std::int64_t> begins{ctx, lists.reads + 1};
  ctx.fill_bytes(begins.data() + lists.reads, 0, sizeof(std::int64_t));
  lists.lengths = allocate_zeroed<std::uint32_t>(store, lists.reads);
  const Measure<Row> measure{source, begins.data(), lists.lengths, surveyed.data()};
  Pass{kernels().of<Row>().measure, lists.reads, measure, begins.data()}.run(ctx);
  const Survey survey = require_no_fault(surveyed, source, ranges.size());
  store.longest_short = survey.longest_short;
  store.longest_long = survey.longest_long;
  store.space = download(ctx, begins.data() + lists.reads, 1).front();

  lists.heads = allocate_zeroed<Head>(store, lists.reads);
  lists.tries = allocate_zeroed<std::int32_t>(store, lists.reads);
  lists.slots = allocate_zeroed<ShortWord>(store, store.space);
  lists.seeds = allocate_zeroed<BareHit<Row>>(store, store.space);
  if (store.randomized()) {
    lists.generators = allocate_zeroed<std::uint32_t>(store, lists.reads);
    lists.weights = allocate_zeroed<float>(store, store.space);
  }
  Pass{kernels().of<Row>().fill, lists.reads, {source, begins.data(), lists}}.run(ctx);
  ctx.synchronize();
}

}  // namespace
}  // namespace detail::selection

using namespace detail::selection;

std::shared_ptr<detail::SeedStore> detail::make_seed_store(const Context& ctx,
                                                           Span<const std::int64_t> offsets,
                                                           const void* ranges,
                                                           std::int64_t range_count, int row_bytes,
                                                           const SeedHitsOptions& options) {
  detail::Check{kName}.array("offsets", offsets);
  detail::Check{kName}.array("ranges", ranges, range_count, 1, row_bytes);
  const std::int64_t reads = std::max<std::int64_t>(offsets.size() - 1, 0);
  if (reads > kSelectMaxReads) {
    refuse(kName, "offsets describe ", reads, " reads, but the limit is ", kSelectMaxReads);
  }
  if (reads == 0 && range_count > 0) {
    refuse(kName, "offsets describe no read, but ranges has size ", range_count);
  }
  if (options.max_hits < 0) {
    refuse(kName, "max_hits is ", options.max_hits, ", but must not be negative");
  }
  auto store = std::make_shared<SeedStore>(SeedStore{ctx, options.order, row_bytes, {reads}});
  with_row_type(*store, [&]<class Row>(Row) {
    build<Row>(*store, offsets, {static_cast<const SeedRange<Row>*>(ranges), range_count},
               options.max_hits);
  });
  return store;
}

std::int64_t SeedHitsBase::reads() const { return store_->lists.reads; }
SelectOrder SeedHitsBase::order() const { return store_->order; }
Span<std::int32_t> SeedHitsBase::tries() const { return {store_->lists.tries, reads()}; }

}  // namespace gbio
