// The checks that routines make of their arguments, and the words of their tuning keys.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "gbio/detail/operand.hpp"
#include "gbio/span.hpp"

namespace gbio::detail {

struct AnyRagged;

// The bytes of an argument that Check::array has accepted.
struct Region {
  std::string_view name;
  std::uintptr_t begin, end;
};

// Each member throws InvalidArgument that names the routine, the argument and its value.
class Check {
 public:
  explicit Check(std::string_view routine) : routine_(routine) {}

  // The same checks for a routine that takes matrices whose `inc` is not 1. Others refuse them.
  Check taking_interleaved() const {
    Check check = *this;
    check.takes_interleaved_ = true;
    return check;
  }

  // No size is negative, ld covers the inner axis, and the bytes from the lowest address to the
  // highest fit in 63 bits. Returns that span, in elements.
  std::int64_t layout(std::string_view name, const VectorLayout& layout, int element_bytes) const;
  std::int64_t layout(std::string_view name, const MatrixLayout& layout, int element_bytes) const;

  // The layout is valid, and the pointer is aligned. It may be null only if the operand is empty,
  // or if `used` is false because the call has nothing to write.
  void input(std::string_view name, const AnyVector& vector, bool used = true) const;
  void input(std::string_view name, const AnyMatrix& matrix, bool used = true) const;

  // The same, and no two elements share an address.
  void output(std::string_view name, const AnyVector& vector) const;
  void output(std::string_view name, const AnyMatrix& matrix) const;

  // What the host can see of a ragged view: its shared sizes, and the places and lengths of its
  // arrays. The entries are for the kernel to check.
  void input(std::string_view name, const AnyRagged& view) const;
  void output(std::string_view name, const AnyRagged& view) const;

  // The size is possible, and unless it is 0 the pointer is aligned and not null.
  template <class T>
  Region array(std::string_view name, Span<T> values) const {
    return array(name, values.data(), values.size(), sizeof(T), alignof(T));
  }
  Region array(std::string_view name, const void* data, std::int64_t size, int element_bytes,
               int alignment) const;

  // The same, and it has `size` elements, or none if it is optional.
  template <class T>
  Region array(std::string_view name, Span<T> values, std::int64_t size,
               bool optional = false) const {
    const Region region = array(name, values);
    if (values.size() != size && !(optional && values.empty())) {
      refuse_size(name, values.size(), size, optional);
    }
    return region;
  }

  // No output overlaps another output or an input.
  void disjoint(std::initializer_list<Region> outputs, std::initializer_list<Region> inputs) const;

  // A scalar in memory has an aligned pointer that reaches `batch_count` entries without overflow.
  void scalar(std::string_view name, const AnyScalar& scalar, std::int64_t batch_count,
              bool used = true) const;

  // As in equal("x.n", 3, "y.n", 4), which throws "x.n is 3, but y.n is 4".
  void equal(std::string_view name, std::int64_t value, std::string_view other_name,
             std::int64_t other_value) const {
    if (value != other_value) refuse_unequal(name, value, other_name, other_value);
  }

  // Unless one of them is empty, the output does not start where the input does.
  template <class Output, class Input>
  void apart(std::string_view name, const Output& output, std::string_view input_name,
             const Input& input) const {
    if (output.data == input.data && !output.layout.empty() && !input.layout.empty()) {
      refuse_alias(name, input_name, output.data);
    }
  }

  // `op` is one of the enumerators.
  void op(std::string_view name, Op op) const;

 private:
  void pointer(std::string_view name, const void* address, int alignment, bool used) const;
  [[noreturn]] void refuse_size(std::string_view name, std::int64_t size, std::int64_t needed,
                                bool optional) const;
  [[noreturn]] void refuse_unequal(std::string_view name, std::int64_t value,
                                   std::string_view other_name, std::int64_t other_value) const;
  [[noreturn]] void refuse_alias(std::string_view name, std::string_view input_name,
                                 const void* address) const;

  std::string_view routine_;
  bool takes_interleaved_ = false;
};

// As in "{n=3 inc=1 stride=8 batch_count=2}".
std::string to_string(const VectorLayout& layout);
std::string to_string(const MatrixLayout& layout);

// As in "float" or "complex_double".
std::string_view name_of(NumberType type);

// "packed", "interleaved" or "padded", which stands for all the rest.
std::string_view layout_class(const VectorLayout& layout);
std::string_view layout_class(const MatrixLayout& layout);

}  // namespace gbio::detail
