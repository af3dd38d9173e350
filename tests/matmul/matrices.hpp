// Test operands of any number type, in awkward layouts, with NaN wherever a routine must not look.
#pragma once

#include <complex>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "gbio/buffer.hpp"
#include "gbio/matmul.hpp"

namespace gbio::test {

using Exact = std::complex<long double>;
using Random = std::mt19937_64;

// An integer from `lowest` to `highest`.
int draw(Random& random, int lowest, int highest);

// What the tests know of a number type.
struct Number {
  std::string name;
  int bytes, alignment;
  bool is_complex;
  long double roundoff;         // Of its sums.
  long double output_roundoff;  // What a narrow type adds.
  long double smallest;
  void (*write)(Exact value, void* to);
  Exact (*read)(const void* from);

  Exact rounded(Exact value) const;
  // Small integers, or fractions of magnitude up to 1.
  Exact draw(Random& random, bool integer) const;
  // The share of the sum of magnitudes by which a sum of `terms` products may be wrong.
  long double bound(std::int64_t terms, bool on_tensor_cores) const;
};

template <class T>
Number number_of(const std::string& name) {
  using Limits = std::numeric_limits<RealOf<ScalarOf<T>>>;
  constexpr bool kIsComplex = !std::is_same_v<T, RealOf<T>>;
  constexpr bool kIsHalf = std::is_same_v<T, half>;
  return {name,
          sizeof(T),
          alignof(T),
          kIsComplex,
          Limits::epsilon() / 2,
          sizeof(T) > 2 ? 0
          : kIsHalf     ? 0x1p-11L
                        : 0x1p-8L,
          kIsHalf ? 0x1p-24L : Limits::denorm_min(),
          [](Exact value, void* to) {
            if constexpr (kIsComplex) {
              *static_cast<T*>(to) = T(value);
            } else {
              *static_cast<T*>(to) = T(static_cast<ScalarOf<T>>(value.real()));
            }
          },
          [](const void* from) {
            return Exact(static_cast<ScalarOf<T>>(*static_cast<const T*>(from)));
          }};
}

// How a batch is laid out.
enum class Spacing { packed, aligned, ragged, interleaved };

// One of either order. Unless packed, it may be padded, run backwards, or lie side by side, and an
// input may be broadcast. Of a call's interleaved operands, the inputs are packed at times.
MatrixLayout draw_layout(Random& random, std::int64_t rows, std::int64_t cols,
                         std::int64_t batch_count, Spacing spacing, bool is_input);

struct Index {
  std::int64_t entry, row, col;
};

class Matrices {
 public:
  // All NaN, and `shift` steps of the type's alignment away from an aligned address.
  Matrices(const Context& ctx, const Number& number, const MatrixLayout& layout, int shift = 0);

  const MatrixLayout& layout() const { return layout_; }
  void for_each(const std::function<void(Index)>& body) const;

  // These act on the copy in host memory.
  void set(Index at, Exact value);
  Exact get(Index at, Op op = Op::none) const;
  // Whether all else is as in `before`, once the elements that `may_change` picks are left aside.
  bool differs_only_in(const std::vector<char>& before,
                       const std::function<bool(Index)>& may_change) const;
  std::vector<char>& bytes() { return host_; }

  void upload();
  void download() { host_ = device_.to_host(); }

  template <class T>
  MatrixBatch<T> view() {
    return {reinterpret_cast<T*>(device_.data() + lead_), layout_};
  }

 private:
  std::int64_t byte_of(Index at) const;

  Number number_;
  MatrixLayout layout_;
  std::int64_t lead_;
  std::vector<char> host_;
  Buffer<char> device_;
};

// A scalar argument: from the host, shared in memory, or one for each entry. Some are 0.
class Factors {
 public:
  Factors(const Context& ctx, const Number& number, std::int64_t batch_count, Random& random,
          bool from_host);

  Exact operator[](std::int64_t entry) const { return values_.get({kind_ == 2 ? entry : 0, 0, 0}); }

  template <class S>
  Scalar<S> argument() {
    if (kind_ == 0) {
      S value;
      number_of<S>("").write((*this)[0], &value);
      return value;
    }
    const S* first = values_.view<S>().data();
    return kind_ == 1 ? Scalar<S>::shared(first) : Scalar<S>::per_entry(first, 2);
  }

 private:
  int kind_;
  Matrices values_;
};

std::string describe(const MatrixLayout& layout);

}  // namespace gbio::test
