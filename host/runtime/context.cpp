#include "gbio/context.hpp"

#include <cstring>

#include "gbio/buffer.hpp"
#include "host/runtime/context_state.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/message.hpp"

namespace gbio {

using detail::DeviceScope;
using detail::driver;

namespace detail {

Queue::Queue(const Device& device, const ContextOptions& options)
    : device(device),
      allocator(options.allocator ? options.allocator : default_allocator(device.backend())),
      owns_stream(device.backend() == Backend::gpu && !options.stream) {
  if (device.backend() == Backend::cpu) return;
  const DeviceScope scope{device};
  stream = owns_stream ? driver().create_stream() : *options.stream;
  driver().add_pool_user();
}

Queue::~Queue() {
  if (device.backend() == Backend::cpu) return;
  release_on(device, [this] {
    if (owns_stream) driver().destroy(stream);
    driver().remove_pool_user();
  });
}

ContextState::ContextState(const Device& device, const ContextOptions& options)
    : queue(std::make_shared<Queue>(device, options)),
      info(describe(device)),
      cache(DeviceCache::of(info)) {}

}  // namespace detail

namespace {

// Any call without its device current would create a context on GPU 0.
struct EventOwner {
  Device device;

  void operator()(CUevent_st* event) const {
    detail::release_on(device, [event] { driver().destroy(event); });
  }
};

}  // namespace

bool Event::done() const {
  if (!event_) return true;
  const DeviceScope scope{std::get_deleter<EventOwner>(event_)->device};
  return driver().is_done(event_.get());
}

void Event::wait() const {
  if (!event_) return;
  const DeviceScope scope{std::get_deleter<EventOwner>(event_)->device};
  driver().synchronize(event_.get());
}

Context::Context(const Device& device, const ContextOptions& options)
    : state_(std::make_shared<detail::ContextState>(device, options)) {}

const Device& Context::device() const { return state_->queue->device; }
const DeviceInfo& Context::info() const { return state_->info; }
Stream Context::stream() const { return state_->queue->stream; }

void Context::synchronize() const {
  if (backend() == Backend::cpu) return;
  const DeviceScope scope{device()};
  driver().synchronize(stream());
}

Event Context::event() const {
  Event event;
  if (backend() == Backend::cpu) return event;
  const DeviceScope scope{device()};
  event.event_ = {driver().record(stream(), false), EventOwner{device()}};
  return event;
}

void Context::wait_for(const Event& event) const {
  if (backend() == Backend::cpu || event.native() == nullptr) return event.wait();
  const DeviceScope scope{device()};
  driver().wait(stream(), event.native());
}

void Context::copy_bytes(void* to, const void* from, std::size_t bytes) const {
  if (bytes == 0) return;
  if (to == nullptr || from == nullptr) {
    detail::refuse("Context::copy_bytes", to == nullptr ? "to" : "from", " is null");
  }
  if (backend() == Backend::cpu) {
    std::memmove(to, from, bytes);
    return;
  }
  const DeviceScope scope{device()};
  driver().copy(to, from, bytes, stream());
}

void Context::fill_bytes(void* to, unsigned char value, std::size_t bytes) const {
  if (bytes == 0) return;
  if (to == nullptr) detail::refuse("Context::fill_bytes", "to is null");
  if (backend() == Backend::cpu) {
    std::memset(to, value, bytes);
    return;
  }
  const DeviceScope scope{device()};
  driver().fill(to, value, bytes, stream());
}

void Context::reserve_scratch(std::size_t bytes) const {
  const std::lock_guard lock{state_->mutex};
  detail::Scratch& scratch = state_->scratch;
  if (bytes <= scratch.bytes) return;
  // Freed first, so that the old and the new never have to fit together.
  scratch.memory.reset();
  scratch.bytes = 0;
  scratch.memory = detail::allocate(*this, 1, bytes, Memory::device);
  scratch.bytes = bytes;
}

void Context::release_memory() const {
  const std::lock_guard lock{state_->mutex};
  state_->attachments.clear();
  state_->scratch.memory.reset();
  state_->scratch.bytes = 0;
  if (backend() == Backend::cpu) return;
  // The pool can give back only what it has seen freed.
  const DeviceScope scope{device()};
  if (!driver().is_capturing(stream())) driver().synchronize(stream());
  driver().trim_pool();
}

void Context::set_override(const std::string& selector, const Params& params) const {
  const std::lock_guard lock{state_->mutex};
  state_->overrides[selector] = params;
  state_->choices.clear();
}

void Context::clear_override(const std::string& selector) const {
  const std::lock_guard lock{state_->mutex};
  state_->overrides.erase(selector);
  state_->choices.clear();
}

}  // namespace gbio
