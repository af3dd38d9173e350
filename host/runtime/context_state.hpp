// What the copies of a Context share.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <typeindex>
#include <vector>

#include "gbio/context.hpp"
#include "host/runtime/choice_memo.hpp"
#include "host/runtime/device_cache.hpp"

namespace gbio::detail {

// The part of a context that its allocations keep alive.
struct Queue {
  Queue(const Device& device, const ContextOptions& options);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  const Device device;
  const std::shared_ptr<Allocator> allocator;
  const bool owns_stream;
  Stream stream = nullptr;
};

// Device memory that grows to the largest call so far.
struct Scratch {
  std::shared_ptr<void> memory;
  std::size_t bytes = 0;
  // Memory that a captured call refers to lives as long as the context.
  std::vector<std::shared_ptr<void>> captured;
};

struct ContextState {
  ContextState(const Device& device, const ContextOptions& options);

  static ContextState& of(const Context& ctx) { return *ctx.state_; }

  // State of type T that a family keeps for later calls, made on first use and dropped by
  // Context::release_memory. It must not hold a copy of this context, which would never be freed.
  template <class T>
  std::shared_ptr<T> attachment() {
    const std::lock_guard lock{mutex};
    std::shared_ptr<void>& slot = attachments[typeid(T)];
    if (!slot) slot = std::make_shared<T>();
    return std::static_pointer_cast<T>(slot);
  }

  const std::shared_ptr<Queue> queue;
  const DeviceInfo info;
  const std::shared_ptr<DeviceCache> cache;

  // Guards the members below. It is held while a call enqueues, so that the steps of two calls
  // that share the scratch memory cannot interleave.
  std::recursive_mutex mutex;
  Scratch scratch;
  std::map<std::string, Params, std::less<>> overrides;
  ChoiceMemo choices;
  std::map<std::type_index, std::shared_ptr<void>> attachments;
};

}  // namespace gbio::detail
