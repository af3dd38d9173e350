/// @file
/// Strided batches of vectors and matrices that own their memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "gbio/batch.hpp"
#include "gbio/context.hpp"

namespace gbio {

/// Memory that a container fills with bytes of 0xFF, which are NaN in every floating-point type, so
/// that `check_guards` can find stray writes.
struct Guards {
  /// The elements before and after the payload.
  std::int64_t pad = 0;
  /// Also the gaps between elements and entries. Transfers move gaps, so set it on both sides.
  bool gaps = false;
};

/// The first guard element that has changed.
struct GuardDamage {
  enum class Side { before, gap, after };

  Side side;
  std::int64_t offset;  ///< From `data()`, in elements; negative before the payload.
};

namespace detail {

/// The allocation behind a container.
class Storage {
 public:
  using Layout = std::variant<VectorLayout, MatrixLayout>;

  Storage(const Context& ctx, const Layout& layout, int element_bytes, Memory memory,
          Guards guards);
  Storage(Storage&& other) noexcept;
  Storage& operator=(Storage&& other) noexcept;

  const Context& context() const { return ctx_; }
  const Layout& layout() const { return state_.layout; }
  void* data() const { return state_.data; }
  bool held() const { return state_.held; }
  bool managed() const { return state_.memory == Memory::managed; }

  /// Without a stream, it is complete on return.
  void assign(const char* routine, const Storage& source, std::optional<Stream> stream);
  std::optional<GuardDamage> check_guards() const;

 private:
  struct State {
    Layout layout;
    std::shared_ptr<void> allocation = {};
    char* data = nullptr;
    std::int64_t span = 0;
    int element_bytes = 1;
    Memory memory = Memory::device;
    Guards guards = {};
    bool held = false;
  };

  State release() noexcept;

  Context ctx_;
  State state_;
};

enum class Location { host, device };

/// What vector and matrix containers have in common.
template <class T, template <class> class View, class Layout, Location kLocation>
class Container {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>);
  using Counterpart =
      Container<T, View, Layout, kLocation == Location::host ? Location::device : Location::host>;
  friend Counterpart;

 public:
  /// Allocates uninitialised memory that is ready for any stream. On a GPU context, host memory is
  /// pinned; on a CPU context, all memory is ordinary. It is released in order with the context's
  /// work, so work on other streams must have finished by then.
  /// @throws InvalidArgument if the layout or pad is negative or overflows; nothing is allocated.
  /// @throws OutOfMemory or DeviceError with the size and CUDA's code.
  Container(const Context& ctx, const Layout& layout, Guards guards = {})
      : storage_(ctx, layout, sizeof(T),
                 kLocation == Location::host ? Memory::pinned : Memory::device, guards) {}
  /// A device container, in managed memory if `managed` is set.
  Container(const Context& ctx, const Layout& layout, bool managed, Guards guards = {})
      : storage_(ctx, layout, sizeof(T), managed ? Memory::managed : Memory::device, guards) {
    static_assert(kLocation == Location::device, "only a device container can be managed");
  }

  /// Whether it holds the storage for its layout, as it does until it is moved from and so emptied.
  bool memcheck() const { return storage_.held(); }
  explicit operator bool() const { return memcheck(); }

  const Context& context() const { return storage_.context(); }
  const Layout& layout() const { return std::get<Layout>(storage_.layout()); }
  std::int64_t stride() const { return layout().stride; }
  std::int64_t batch_count() const { return layout().batch_count; }
  std::int64_t span() const { return layout().span(); }
  bool managed() const { return storage_.managed(); }

  /// The lowest address of the payload, aligned to 256 bytes.
  T* data() { return static_cast<T*>(storage_.data()); }
  const T* data() const { return static_cast<const T*>(storage_.data()); }

  View<T> view() { return {data(), layout()}; }
  View<const T> view() const { return {data(), layout()}; }
  operator View<T>() { return view(); }
  operator View<const T>() const { return view(); }

  /// The lowest address of entry `b`.
  T* operator[](std::int64_t b) { return view()[b]; }
  const T* operator[](std::int64_t b) const { return view()[b]; }
  /// The same, checked.
  /// @throws InvalidArgument if there is no entry `b`.
  T* at(std::int64_t b) { return view().at(b); }
  const T* at(std::int64_t b) const { return view().at(b); }

  /// Copies the whole span from the other side, gaps included, after the work enqueued on both
  /// contexts. It is complete on return.
  /// @throws InvalidArgument if the layouts differ; nothing is then changed.
  void transfer_from(const Counterpart& source) {
    storage_.assign("transfer_from", source.storage_, std::nullopt);
  }
  /// The same, ordered on `stream` alone. Between CPU contexts it is complete on return.
  void transfer_from(const Counterpart& source, Stream stream) {
    storage_.assign("transfer_from", source.storage_, stream);
  }
  /// The same within one side.
  void copy_from(const Container& source) {
    storage_.assign("copy_from", source.storage_, std::nullopt);
  }
  void copy_from(const Container& source, Stream stream) {
    storage_.assign("copy_from", source.storage_, stream);
  }

  /// Waits for the context's work, and finds the lowest guard element that has changed, if any.
  std::optional<GuardDamage> check_guards() const { return storage_.check_guards(); }

 private:
  Storage storage_;
};

template <class T, Location kLocation>
class VectorContainer : public Container<T, VectorBatch, VectorLayout, kLocation> {
 public:
  using Container<T, VectorBatch, VectorLayout, kLocation>::Container;

  std::int64_t n() const { return this->layout().n; }
  std::int64_t inc() const { return this->layout().inc; }
  /// The distance of element `i` of entry `b` from `data()`.
  std::int64_t offset(std::int64_t b, std::int64_t i) const { return this->layout().offset(b, i); }
};

template <class T, Location kLocation>
class MatrixContainer : public Container<T, MatrixBatch, MatrixLayout, kLocation> {
 public:
  using Container<T, MatrixBatch, MatrixLayout, kLocation>::Container;

  std::int64_t rows() const { return this->layout().rows; }
  std::int64_t cols() const { return this->layout().cols; }
  std::int64_t ld() const { return this->layout().ld; }
  Order order() const { return this->layout().order; }
  /// The distance of an element of entry `b` from `data()`.
  std::int64_t offset(std::int64_t b, std::int64_t row, std::int64_t col) const {
    return this->layout().offset(b, row, col);
  }
};

}  // namespace detail

/// Batches in device or managed memory. They can be moved but not copied, and convert to views.
template <class T>
using DeviceVectorBatch = detail::VectorContainer<T, detail::Location::device>;
template <class T>
using DeviceMatrixBatch = detail::MatrixContainer<T, detail::Location::device>;

/// Their twins in host memory.
template <class T>
using HostVectorBatch = detail::VectorContainer<T, detail::Location::host>;
template <class T>
using HostMatrixBatch = detail::MatrixContainer<T, detail::Location::host>;

}  // namespace gbio
