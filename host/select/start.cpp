// select_init, and the changes that a caller makes to reads between rounds.
#include "host/select/stores.hpp"

namespace gbio {

using namespace detail::selection;
using detail::refuse;

namespace {

void require_tries(const char* routine, std::int32_t tries) {
  if (tries < 0) refuse(routine, "tries is ", tries, ", but must not be negative");
}

template <class Word>
void weigh_list(const Start& start, Head head, unsigned length) {
  for (unsigned quad = 0; quad < quads_of(length); ++quad) {
    start.weigh(head, quad, start.slots<Word>(head, quad));
  }
}

}  // namespace

void SelectInit::validate() const {
  require_same_device(name(), store_of(seeds_).ctx, store_of(queue_).ctx, "queue");
  require_tries(name(), options_.tries);
  const std::int64_t reads = seeds_.reads();
  if (queue_.capacity() < reads) {
    refuse(name(), "queue has capacity ", queue_.capacity(), ", but there are ", reads, " reads");
  }
  if (!store_of(seeds_).randomized() || reads == 0) return;
  detail::Check{name()}.array("names.bytes", names_.bytes);
  detail::Check{name()}.array("names.offsets", names_.offsets);
  if (names_.offsets.size() != reads + 1) {
    refuse(name(), "names.offsets has size ", names_.offsets.size(), ", but ", reads,
           " reads need ", reads + 1);
  }
}

void SelectInit::plan(const Params&, Plan& plan) const {
  const detail::SeedStore& seeds = store_of(seeds_);
  require_backend(name(), seeds.ctx, Backend::gpu);
  const Queue queue = store_of(queue_).view();
  plan_for_each(plan, kernels().reset_queue, 1, {queue.state, seeds.lists.reads});
  plan.launch(kernels().start, blocks_for(seeds.lists.reads),
              Start{seeds.lists, names_, queue, options_, seeds.randomized()});
}

void SelectInit::run_cpu(const Context& ctx) const {
  const detail::SeedStore& seeds = store_of(seeds_);
  require_backend(name(), seeds.ctx, Backend::cpu);
  const Lists& lists = seeds.lists;
  const Start start{lists, names_, store_of(queue_).view(), options_, seeds.randomized()};
  ResetQueue{start.queue.state, lists.reads}(0);
  for_each_on_host(ctx, lists.reads, [&](std::int64_t read) {
    start.enqueue(read);
    if (!start.randomized) return;
    const Head head = lists.heads[read];
    head.is_long() ? weigh_list<LongWord>(start, head, lists.lengths[read])
                   : weigh_list<ShortWord>(start, head, lists.lengths[read]);
  });
}

void UpdateReads::validate() const {
  require_tries(name(), tries_);
  detail::Check{name()}.array("mask", mask_);
  if (mask_.size() != seeds_.reads()) {
    refuse(name(), "mask has size ", mask_.size(), ", but there are ", seeds_.reads(), " reads");
  }
}

void UpdateReads::plan(const Params&, Plan& plan) const {
  const detail::SeedStore& seeds = store_of(seeds_);
  require_backend(name(), seeds.ctx, Backend::gpu);
  plan_for_each(plan, kernels().update, mask_.size(), {seeds.lists, mask_.data(), stop_, tries_});
}

void UpdateReads::run_cpu(const Context& ctx) const {
  const detail::SeedStore& seeds = store_of(seeds_);
  require_backend(name(), seeds.ctx, Backend::cpu);
  for_each_on_host(ctx, mask_.size(), Update{seeds.lists, mask_.data(), stop_, tries_});
}

}  // namespace gbio
