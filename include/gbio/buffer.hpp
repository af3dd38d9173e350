/// @file
/// An owning array in the memory of a context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "gbio/context.hpp"
#include "gbio/span.hpp"

namespace gbio {

namespace detail {

/// `count` elements from the context's allocator; null for none. The size is checked for overflow.
std::shared_ptr<void> allocate(const Context& ctx, std::int64_t count, std::size_t element_bytes,
                               Memory memory);

}  // namespace detail

/// An array of trivially copyable elements. It can be moved, and converts to a `Span`.
///
/// Allocation and release are ordered on the context's stream.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "a Buffer is copied byte by byte");

 public:
  /// Allocates `size` elements and leaves them uninitialised.
  /// @throws InvalidArgument if `size` is negative or its bytes overflow.
  /// @throws OutOfMemory if they cannot be had.
  Buffer(const Context& ctx, std::int64_t size, Memory memory = Memory::device)
      : ctx_(ctx), storage_(detail::allocate(ctx, size, sizeof(T), memory)), size_(size) {}

  /// Allocates a copy of `values`, which is complete on return.
  Buffer(const Context& ctx, Span<const T> values, Memory memory = Memory::device)
      : Buffer(ctx, values.size(), memory) {
    ctx.copy_bytes(data(), values.data(), bytes());
    ctx.synchronize();
  }

  Buffer(Buffer&& other) noexcept
      : ctx_(other.ctx_),  // NOLINT(performance-move-constructor-init): `other` stays usable.
        storage_(std::move(other.storage_)),
        size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    ctx_ = other.ctx_;
    storage_ = std::exchange(other.storage_, nullptr);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  T* data() { return static_cast<T*>(storage_.get()); }
  const T* data() const { return static_cast<const T*>(storage_.get()); }
  std::int64_t size() const { return size_; }
  std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(T); }
  const Context& context() const { return ctx_; }

  /// Waits for the context's work and returns the elements.
  std::vector<T> to_host() const {
    std::vector<T> values(static_cast<std::size_t>(size_));
    ctx_.copy_bytes(values.data(), data(), bytes());
    ctx_.synchronize();
    return values;
  }

 private:
  Context ctx_;
  std::shared_ptr<void> storage_;
  std::int64_t size_;
};

}  // namespace gbio
