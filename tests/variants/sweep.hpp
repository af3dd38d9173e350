// A suite that launches every kernel in several shapes on small problems, in so few
// launches that compute-sanitizer can watch them all.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "gbio/buffer.hpp"
#include "gbio/routine.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {

// The arrays of one call. Each has an allocation of its exact size, so that an overrun is seen.
class Operands {
 public:
  explicit Operands(const Context& ctx) : ctx_(ctx) {}

  template <class T>
  Span<T> add(const std::vector<T>& values) {
    return {static_cast<T*>(add_bytes(values.data(), values.size() * sizeof(T))),
            std::ssize(values)};
  }

  // The first `skew` bytes of the allocation are not the array's.
  void* add_bytes(const void* values, std::size_t bytes, std::size_t skew = 0);

  // Leaves a range of bytes in each element of the last array out of comparisons. It is for a
  // struct's padding, which may hold anything.
  void ignore_padding(std::size_t element_bytes, std::size_t begin, std::size_t end) {
    paddings_.push_back({buffers_.size() - 1, element_bytes, begin, end});
  }

  // Gives every array the values that it was added with.
  void reset();
  std::vector<std::vector<char>> arrays() const;

 private:
  struct Padding {
    std::size_t array, element_bytes, begin, end;
  };

  const Context& ctx_;
  std::vector<Padding> paddings_;
  std::vector<std::vector<char>> values_;
  std::vector<Buffer<char>> buffers_;
};

class Variants : public BackendTest {
 public:
  // Whether the bytes that an array of this index has will do for the expected ones.
  using Agree =
      std::function<bool(std::size_t, const std::vector<char>&, const std::vector<char>&)>;

 protected:
  using MakeRoutine = std::function<std::unique_ptr<Routine>(Operands&)>;

  // Runs each variant whose kernels have not run in this way yet, or else the last one.
  // Every array, inputs too, must then have the bytes that the CPU gives, or `agree` with them.
  void sweep(const MakeRoutine& make, const std::vector<Params>& further = {},
             const Agree& agree = {}) const;
};

}  // namespace gbio::test
