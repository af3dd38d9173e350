/// @file
/// Where routines run, and where their memory comes from.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "gbio/device.hpp"
#include "gbio/params.hpp"

struct CUevent_st;

namespace gbio {

namespace detail {
struct ContextState;
}

/// Kinds of memory. On a CPU context all of them are ordinary host memory.
enum class Memory { device, managed, pinned, host };

/// The source of a context's scratch memory and buffers. It must be thread-safe.
class Allocator {
 public:
  virtual ~Allocator() = default;

  /// Returns `bytes` > 0 bytes, aligned to 256, for work enqueued on `stream` from now on.
  /// The context's device is current during the call. Failure is an exception.
  virtual void* allocate(std::size_t bytes, Memory memory, Stream stream) = 0;

  /// Takes back an allocation, which work already enqueued on `stream` may still be using.
  virtual void deallocate(void* pointer, std::size_t bytes, Memory memory,
                          Stream stream) noexcept = 0;
};

/// The allocator that a context uses unless it is given another. Device memory comes from a
/// stream-ordered pool, which keeps what is freed while any context on that GPU lives.
std::shared_ptr<Allocator> default_allocator(Backend backend);

/// A point in a context's work.
class Event {
 public:
  /// Whether all work before this point has finished.
  bool done() const;
  /// Blocks until it has.
  void wait() const;
  /// The `cudaEvent_t`, or null for a CPU context, whose work is always complete.
  CUevent_st* native() const { return event_.get(); }

 private:
  friend class Context;
  std::shared_ptr<CUevent_st> event_;
};

/// What a `Context` may be given besides its device.
struct ContextOptions {
  /// The caller's stream, which must outlive the context and its buffers; null is CUDA's default
  /// stream. Without one, the context creates a stream that does not wait for the default stream.
  std::optional<Stream> stream;
  /// Replaces `default_allocator`.
  std::shared_ptr<Allocator> allocator;
};

/// A device, a stream, scratch memory and overrides of launch parameters.
///
/// Copies share all of these, and every member is thread-safe. Work on one context runs in order;
/// use one context for each stream of independent work. No call changes the current CUDA device.
class Context {
 public:
  explicit Context(const Device& device, const ContextOptions& options = {});

  const Device& device() const;
  const DeviceInfo& info() const;
  Backend backend() const { return device().backend(); }
  Stream stream() const;

  /// Blocks until the work enqueued so far has finished.
  void synchronize() const;
  /// An event for the work enqueued so far.
  Event event() const;
  /// Makes the work enqueued from now on wait for `event`.
  void wait_for(const Event& event) const;

  /// Enqueues a copy between any two kinds of memory.
  void copy_bytes(void* to, const void* from, std::size_t bytes) const;
  /// Enqueues setting each of `bytes` bytes of device or managed memory to `value`.
  void fill_bytes(void* to, unsigned char value, std::size_t bytes) const;

  /// Grows the scratch memory to at least `bytes`. Calls grow it themselves, except under stream
  /// capture, where nothing may be allocated: reserve `Routine::scratch_bytes` beforehand. A
  /// captured call keeps using this memory, so its graph must not outlive the context, nor run at
  /// the same time as the context's other work.
  void reserve_scratch(std::size_t bytes) const;
  /// Waits, and gives back all memory kept for later calls, except what captured calls use.
  void release_memory() const;

  /// Makes later calls on this context use `params`. `selector` is the text of one `TuningKey`, or
  /// a kernel's name for all of its keys. A call that cannot use the override throws.
  void set_override(const std::string& selector, const Params& params) const;
  /// Removes the override that was set with `selector`, if there is one.
  void clear_override(const std::string& selector) const;

 private:
  friend struct detail::ContextState;
  std::shared_ptr<detail::ContextState> state_;
};

}  // namespace gbio
