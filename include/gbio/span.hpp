/// @file
/// A view of contiguous elements, usable from C++17 and in kernels.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

/// Marks a function that kernels may call too.
#ifdef __CUDACC__
#define GBIO_HOST_DEVICE __host__ __device__
#else
#define GBIO_HOST_DEVICE
#endif

namespace gbio {

namespace detail {

/// The address that a raw pointer or a wrapper such as `thrust::device_ptr` holds.
template <class T>
constexpr T* raw_pointer(T* pointer) {
  return pointer;
}
template <class Pointer>
constexpr auto raw_pointer(const Pointer& pointer) -> decltype(pointer.get()) {
  return pointer.get();
}

template <class Container>
using ElementOf = std::remove_pointer_t<decltype(raw_pointer(std::declval<Container&>().data()))>;

/// Whether a view of `To` may look at elements of type `From`: only const may be added.
template <class From, class To>
constexpr bool kViewable = std::is_same_v<From, To> || std::is_same_v<const From, To>;

}  // namespace detail

/// Contiguous elements that someone else owns, in host or device memory.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  GBIO_HOST_DEVICE constexpr Span(T* data, std::int64_t size) : data_(data), size_(size) {}

  /// Views anything with `data()` and `size()`: `std::vector`, `thrust::device_vector`, `Buffer`.
  template <class Container,
            class = std::enable_if_t<detail::kViewable<detail::ElementOf<Container>, T>>,
            class = decltype(std::declval<Container&>().size())>
  constexpr Span(Container&& container)  // NOLINT(bugprone-forwarding-reference-overload)
      : data_(detail::raw_pointer(container.data())),
        size_(static_cast<std::int64_t>(container.size())) {}

  GBIO_HOST_DEVICE constexpr T* data() const { return data_; }
  GBIO_HOST_DEVICE constexpr std::int64_t size() const { return size_; }
  GBIO_HOST_DEVICE constexpr bool empty() const { return size_ == 0; }
  GBIO_HOST_DEVICE constexpr T* begin() const { return data_; }
  GBIO_HOST_DEVICE constexpr T* end() const { return data_ + size_; }
  GBIO_HOST_DEVICE constexpr T& operator[](std::int64_t index) const { return data_[index]; }

  /// The `count` elements from `offset` on.
  GBIO_HOST_DEVICE constexpr Span subspan(std::int64_t offset, std::int64_t count) const {
    return {data_ + offset, count};
  }

 private:
  T* data_ = nullptr;
  std::int64_t size_ = 0;
};

}  // namespace gbio
