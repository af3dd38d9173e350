// HitIndex and select_all.
#include "host/primitives/primitives.hpp"
#include "host/select/stores.hpp"

namespace gbio {

using namespace detail::selection;
using detail::refuse;

namespace {

template <class Row>
void number_on_host(const NumberArgs& args) {
  const Lists& lists = args.lists;
  IndexTotals totals{};
  for (std::int32_t read = 0; read < lists.reads; ++read) {
    const Head head = lists.heads[read];
    const unsigned length = lists.lengths[read];
    for (unsigned i = 0; i < args.slots_in_scope(length); ++i) {
      const Pick pick = lists.peek(head, args.first_slot(length) + i);
      if (pick.size == 0) continue;
      args.index.put(totals.ranges++, totals.hits, lists.hit<Row>(head, pick).of(read));
      totals.hits += pick.size;
    }
  }
  *args.index.totals = totals;
}

template <class Row>
void write_page_on_host(const PageArgs& args) {
  const std::int64_t count = args.clipped();
  const std::int64_t ranges = args.index.totals->ranges;
  const std::int64_t* offsets = args.index.offsets;
  std::int64_t next = std::upper_bound(offsets, offsets + ranges, args.begin) - offsets;
  for (std::int64_t i = 0; i < count; ++i) {
    if (next < ranges && offsets[next] == args.begin + i) ++next;
    static_cast<Hit<Row>*>(args.page)[i] = args.index.hit<Row>(next - 1, args.begin + i);
  }
  if (args.count != nullptr) *args.count = count;
}

}  // namespace

HitIndexBase::HitIndexBase(const Context& ctx, const SeedHitsBase& seeds, HitScope scope) {
  const detail::SeedStore& lists = store_of(seeds);
  require_same_device("HitIndex", lists.ctx, ctx, "ctx");
  const std::int64_t ranges = scope == HitScope::all ? lists.space : seeds.reads();
  with_row_type(lists, [&]<class Row>(Row) {
    auto hits = detail::allocate(ctx, ranges, sizeof(Hit<Row>), Memory::device);
    store_ = std::make_shared<detail::IndexStore>(
        detail::IndexStore{ctx, seeds, scope, {ctx, 1}, {ctx, ranges}, std::move(hits)});
  });
  NumberHits{*this}.run(ctx);
}

std::int64_t HitIndexBase::total() const { return store_->totals.to_host().front().hits; }

void NumberHits::plan(const Params&, Plan& plan) const {
  detail::IndexStore& index = store_of(index_);
  const detail::SeedStore& seeds = store_of(index.seeds);
  require_backend(name(), seeds.ctx, Backend::gpu);
  const NumberArgs args{seeds.lists, index.scope, index.view(),
                        plan_tile_counts(plan, seeds.lists.reads)};
  const LaunchShape shape = blocks_for(seeds.lists.reads);
  plan.launch(kernels().count_index, shape, args);
  detail::plan_exclusive_sum(plan, args.counts.values, args.counts.values, args.counts.size());
  with_row_type(seeds,
                [&]<class Row>(Row) { plan.launch(kernels().of<Row>().write_index, shape, args); });
}

void NumberHits::run_cpu(const Context&) const {
  detail::IndexStore& index = store_of(index_);
  const detail::SeedStore& seeds = store_of(index.seeds);
  require_backend(name(), seeds.ctx, Backend::cpu);
  with_row_type(seeds, [&]<class Row>(Row) {
    number_on_host<Row>({seeds.lists, index.scope, index.view(), {}});
  });
}

void SelectAll::validate() const {
  if (begin_ < 0) refuse(name(), "begin is ", begin_, ", but must not be negative");
  detail::Check{name()}.array("page", page_, room_, 1, 1);
}

void SelectAll::plan(const Params&, Plan& plan) const {
  detail::IndexStore& index = store_of(index_);
  require_backend(name(), index.ctx, Backend::gpu);
  const LaunchShape shape{blocks_for(room_, kPageHitsPerBlock).grid, {kThreads}};
  with_row_type(store_of(index.seeds), [&]<class Row>(Row) {
    plan.launch(kernels().of<Row>().write_page, shape,
                PageArgs{index.view(), begin_, page_, room_, count_});
  });
}

void SelectAll::run_cpu(const Context&) const {
  detail::IndexStore& index = store_of(index_);
  require_backend(name(), index.ctx, Backend::cpu);
  with_row_type(store_of(index.seeds), [&]<class Row>(Row) {
    write_page_on_host<Row>({index.view(), begin_, page_, room_, count_});
  });
}

}  // namespace gbio
