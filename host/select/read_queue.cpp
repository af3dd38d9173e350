#include "host/select/stores.hpp"

namespace gbio {

using namespace detail::selection;
using detail::refuse;

namespace {

[[noreturn]] void report(const QueueState& state, std::int64_t capacity) {
  const std::int64_t value = state.fault.value();
  switch (state.fault.kind()) {
    case FirstFault::name:
      refuse("select_init", "names.offsets of read ", value,
             " descend, or lie outside names.bytes");
    case FirstFault::queue_count:
      refuse("select", "the queue's count was not between 0 and its capacity, ", capacity);
    case FirstFault::queue_entry:
      refuse("select", "the queue named read ", value, ", which seeds does not have");
    default:
      refuse("select", "a round needed room for ", value, " hits, and took none");
  }
}

void require_distinct(const std::vector<QueuedRead>& entries) {
  std::vector<bool> named;
  for (const QueuedRead entry : entries) {
    const std::size_t read = entry.read;
    if (read >= named.size()) named.resize(read + 1);
    if (named[read]) refuse("ReadQueue::assign", "reads names read ", read, " twice");
    named[read] = true;
  }
}

}  // namespace

ReadQueue::ReadQueue(const Context& ctx, std::int64_t capacity) {
  if (capacity < 0 || capacity > kSelectMaxReads) {
    refuse("ReadQueue", "capacity is ", capacity, ", but must be from 0 to ", kSelectMaxReads);
  }
  store_ = std::make_shared<detail::QueueStore>(detail::QueueStore{ctx, {ctx, capacity}, {ctx, 1}});
  ctx.fill_bytes(store_->entries.data(), 0, store_->entries.bytes());
  assign({});
}

std::int64_t ReadQueue::capacity() const { return store_->entries.size(); }

void ReadQueue::assign(Span<const QueuedRead> reads) {
  detail::Check{"ReadQueue::assign"}.array("reads", reads);
  if (reads.size() > capacity()) {
    refuse("ReadQueue::assign", "reads has size ", reads.size(), ", but the capacity is ",
           capacity());
  }
  require_distinct(download(store_->ctx, reads.data(), reads.size()));
  const QueueState state{{reads.size(), 0}, {}};
  store_->ctx.copy_bytes(store_->entries.data(), reads.data(), reads.size() * sizeof(QueuedRead));
  store_->ctx.copy_bytes(store_->state.data(), &state, sizeof state);
  store_->ctx.synchronize();
}

SelectCounts ReadQueue::counts() const {
  QueueState state = store_->state.to_host().front();
  if (state.counts.reads < 0 || state.counts.reads > capacity()) {
    state.fault.report(FirstFault::queue_count, 0);
  }
  if (state.fault.any()) report(state, capacity());
  return state.counts;
}

std::vector<QueuedRead> ReadQueue::to_host() const {
  return download(store_->ctx, store_->entries.data(), counts().reads);
}

Span<QueuedRead> ReadQueue::device_entries() const { return store_->entries; }
SelectCounts* ReadQueue::device_counts() const { return &store_->state.data()->counts; }

}  // namespace gbio
