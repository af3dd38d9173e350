#include "tests/blas/random_call.hpp"

#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <functional>
#include <random>
#include <sstream>
#include <vector>

#include "gbio/blas.hpp"
#include "gbio/buffer.hpp"

namespace gbio::test {

double decode_16_bits(std::uint16_t bits, int fraction_bits) {
  const int top = (1 << (15 - fraction_bits)) - 1;
  const int exponent = (bits >> fraction_bits) & top;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const int leading = exponent == 0 ? 0 : 1 << fraction_bits;
  double size = std::ldexp(leading + fraction, std::max(exponent, 1) - top / 2 - fraction_bits);
  if (exponent == top) size = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -size : size;
}

namespace {

using Number = std::complex<long double>;
using Size = std::int64_t;

enum class Part { f32, f64, f16, bf16, i64 };

struct Format {
  Part part;
  int parts = 1;

  int part_bytes() const { return std::array{4, 8, 2, 2, 8}[static_cast<int>(part)]; }
  int bytes() const { return parts * part_bytes(); }
  bool is_narrow() const { return part_bytes() == 2; }
};

template <class T>
T read(const unsigned char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

long double decode(Part part, const unsigned char* from) {
  if (part == Part::f32) return read<float>(from);
  if (part == Part::f64) return read<double>(from);
  if (part == Part::i64) return read<std::int64_t>(from);
  return decode_16_bits(read<std::uint16_t>(from), part == Part::f16 ? 10 : 7);
}

// Inputs are decoded again, so how this rounds does not matter.
void encode(Part part, double value, unsigned char* to) {
  const auto write = [&](auto stored) { std::memcpy(to, &stored, sizeof stored); };
  if (part == Part::f32) write(static_cast<float>(value));
  if (part == Part::f64) write(value);
  if (part == Part::f16) write(half(static_cast<float>(value)));
  if (part == Part::bf16) write(bfloat16(static_cast<float>(value)));
}

// An array over (entry, row, column), amid bytes that are NaN.
struct Array {
  Format format{};
  std::array<Size, 3> length{}, step{};
  Size lead = 0;  // Bytes before the lowest element.
  std::vector<unsigned char> bytes = {};
  std::optional<Buffer<unsigned char>> buffer = {};

  Size byte_of(Size b, Size row, Size col) const {
    const std::array index{b, row, col};
    Size offset = 0;
    for (int axis = 0; axis < 3; ++axis) {
      offset +=
          std::abs(step[axis]) * (step[axis] < 0 ? length[axis] - 1 - index[axis] : index[axis]);
    }
    return lead + offset * format.bytes();
  }
  Number at(Size b, Size row = 0, Size col = 0) const {
    const unsigned char* from = &bytes[byte_of(b, row, col)];
    return {decode(format.part, from),
            format.parts == 2 ? decode(format.part, from + format.part_bytes()) : 0};
  }
  void for_each(const std::function<void(Size, Size, Size)>& body) const {
    for (Size b = 0; b < length[0]; ++b) {
      for (Size row = 0; row < length[1]; ++row) {
        for (Size col = 0; col < length[2]; ++col) body(b, row, col);
      }
    }
  }
  template <class T>
  T* data() {
    return buffer ? reinterpret_cast<T*>(buffer->data() + lead) : nullptr;
  }
  template <class T>
  VectorBatch<T> vectors() {
    return {data<T>(), {length[1], step[1], step[0], length[0]}};
  }
};

// The true value of a result, the same formula on magnitudes, and the number of its terms.
struct Truth {
  Number value;
  long double magnitude = 0;
  Size terms = 0;
};

class RandomCall {
 public:
  RandomCall(const Context& ctx, std::string routine, std::uint64_t seed, Size most_elements)
      : ctx_(ctx), name_(std::move(routine)), random_(seed) {
    log_ << name_ << " seed=" << seed << " type=" << type_ << " exact=" << exact_;
    const bool has_matrix = name_.starts_with("ge");
    const Size n = length(has_matrix ? most_elements / 4 : most_elements);
    const Size m = has_matrix ? length(most_elements / std::max<Size>(n, 1)) : 1;
    count_ = length(most_elements / std::max<Size>(m * n, 1));
    const bool in_place = name_ == "swap" || name_ == "scal";
    draw_vectors(x_, "x", n, in_place);
    draw_vectors(y_, "y", has_matrix ? m : n,
                 in_place || name_ == "copy" || name_ == "axpy" || name_ == "gemv");
    const bool x_along_rows = name_ != "gemv" || op_ != Op::none;
    if (has_matrix) draw_matrices(x_along_rows ? n : m, x_along_rows ? m : n);
    draw_scalars(alpha_, "alpha");
    draw_scalars(beta_, "beta");
    const Format result = name_ == "iamax"           ? Format{Part::i64}
                          : name_.starts_with("dot") ? format_
                                                     : Format{format_.part};
    fill(result_, "result", result, {count_, 1, 1}, {1, 0, 0});
  }

  std::string check() {
    using Maker = std::unique_ptr<Routine> (RandomCall::*)();
    constexpr std::array<Maker, 6> kMakers{&RandomCall::make<float>,
                                           &RandomCall::make<double>,
                                           &RandomCall::make<half>,
                                           &RandomCall::make<bfloat16>,
                                           &RandomCall::make<std::complex<float>>,
                                           &RandomCall::make<std::complex<double>>};
    run(*(this->*kMakers[type_])());
    const Array* output = name_ == "scal"            ? &x_
                          : name_.starts_with("ger") ? &a_
                          : name_ == "copy" || name_ == "swap" || name_ == "axpy" || name_ == "gemv"
                              ? &y_
                              : &result_;
    bool right = true;
    for (const Array* array : {&x_, &y_, &a_, &alpha_, &beta_, &result_}) {
      if (array->buffer)
        right &= compare(*array, array == output || (name_ == "swap" && array == &x_));
    }
    return right ? "" : log_.str();
  }

 private:
  Size draw(Size count) { return static_cast<Size>(random_() % count); }
  Size either_sign(Size step) { return !in_packs_ && draw(5) == 0 ? -step : step; }

  // Log-uniform, often a multiple of a pack, and now and then 0.
  Size length(Size most) {
    if (draw(40) == 0) return 0;
    const auto size = static_cast<Size>(std::pow(most + 1, static_cast<double>(draw(1000)) / 1000));
    if (in_packs_) return size / 8 * 8 + 8;
    return size >= 8 && draw(2) == 0 ? size / 8 * 8 : size;
  }

  void fill(Array& array, const char* name, Format format, std::array<Size, 3> length,
            std::array<Size, 3> step) {
    // Without a pad, a memory checker sees any read past the end.
    const Size pad = draw(2) * 64;
    const Size skew = in_packs_ ? 0 : draw(4) == 0 ? draw(8) : shared_skew_;
    array = {format, length, step, pad + skew * format.part_bytes()};
    log_ << "\n  " << name << " lead=" << array.lead;
    Size span = length[0] * length[1] * length[2] > 0 ? 1 : 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (span > 0) span += (length[axis] - 1) * std::abs(step[axis]);
      log_ << " " << length[axis] << "@" << step[axis];
    }
    array.bytes.assign(array.lead + span * format.bytes() + pad, 0xFF);
    array.for_each([&](Size b, Size row, Size col) {
      for (int part = 0; part < format.parts; ++part) {
        const double value = exact_ ? static_cast<double>(draw(5) - 2)
                                    : std::uniform_real_distribution{-1.0, 1.0}(random_);
        encode(format.part, value,
               &array.bytes[array.byte_of(b, row, col) + part * format.part_bytes()]);
      }
    });
    array.buffer.emplace(ctx_, array.bytes);
  }

  void draw_vectors(Array& array, const char* name, Size n, bool is_output) {
    const Size kind = in_packs_ || draw(3) > 0 ? shared_kind_ : draw(is_output ? 6 : 9);
    Size inc = 1;
    Size stride = n;
    if (kind == 2) stride = (n / 8 + 1) * 8;
    if (kind == 3) std::tie(inc, stride) = std::pair{2, 2 * n + draw(3)};
    if (kind == 4)
      std::tie(inc, stride) = std::pair{count_ + draw(2) * (in_packs_ ? 8 : 3) + (count_ == 0), 1};
    if (kind == 5) stride = n + 1 + draw(3) * n;
    if (kind == 6) stride = 0;
    if (kind == 7) std::tie(inc, stride) = std::pair{0, draw(2)};
    if (kind == 8) stride = 1;
    fill(array, name, format_, {count_, n, 1}, {either_sign(stride), either_sign(inc), 0});
  }

  void draw_matrices(Size rows, Size cols) {
    const Size inner = std::max<Size>(order_ == Order::row_major ? cols : rows, 1);
    const Size outer = order_ == Order::row_major ? rows : cols;
    const Size kind = draw(name_ == "gemv" ? 7 : 6);
    ld_ = kind == 3 ? inner + 1 + draw(8) : kind == 4 ? inner * std::max<Size>(count_, 1) : inner;
    const Size stride = kind == 4 ? inner : kind == 6 ? 0 : ld_ * outer + (kind == 5 ? 8 : 0);
    const bool by_rows = order_ == Order::row_major;
    fill(a_, "a", format_, {count_, rows, cols},
         {either_sign(stride), by_rows ? ld_ : 1, by_rows ? 1 : ld_});
    log_ << " op=" << static_cast<int>(op_);
  }

  // A step of 0 stands for a host value, or one shared in memory.
  void draw_scalars(Array& array, const char* name) {
    const Format format{format_.is_narrow() ? Part::f32 : format_.part, format_.parts};
    fill(array, name, format, {std::max<Size>(count_, 1), 1, 1},
         {either_sign(draw(4) / 2 * 2), 0, 0});
  }

  template <class S>
  Scalar<S> scalar(Array& array) {
    const Size first = array.byte_of(0, 0, 0);
    if (array.step[0] == 0 && draw(3) > 0) return read<S>(&array.bytes[first]);
    return Scalar<S>::per_entry(reinterpret_cast<const S*>(array.buffer->data() + first),
                                array.step[0]);
  }

  template <class T>
  std::unique_ptr<Routine> make() {
    const VectorBatch<T> x = x_.vectors<T>();
    const VectorBatch<T> y = y_.vectors<T>();
    const MatrixBatch<T> a{a_.data<T>(),
                           {a_.length[1], a_.length[2], ld_, order_, a_.step[0], count_}};
    const auto alpha = scalar<ScalarOf<T>>(alpha_);
    const auto beta = scalar<ScalarOf<T>>(beta_);
    const Span<T> sums{result_.data<T>(), count_};
    const Span<RealOf<T>> norms{result_.data<RealOf<T>>(), count_};
    const SumOptions options{.reproducible = draw(6) == 0};
    log_ << "\n  reproducible=" << options.reproducible;
    Routine* routine = nullptr;
    if (name_ == "copy") routine = new Copy(x, y);
    if (name_ == "swap") routine = new Swap(x, y);
    if (name_ == "scal") routine = new Scal(alpha, x);
    if (name_ == "axpy") routine = new Axpy(alpha, x, y);
    if (name_ == "dot") routine = new Dot(x, y, sums, options);
    if (name_ == "dotc") routine = new Dotc(x, y, sums, options);
    if (name_ == "nrm2") routine = new Nrm2(x, norms, options);
    if (name_ == "asum") routine = new Asum(x, norms, options);
    if (name_ == "iamax") routine = new Iamax(x, {result_.data<std::int64_t>(), count_});
    if (name_ == "ger") routine = new Ger(alpha, x, y, a);
    if (name_ == "gerc") routine = new Gerc(alpha, x, y, a);
    if (name_ == "gemv") routine = new Gemv(op_, alpha, a, x, beta, y, options);
    return std::unique_ptr<Routine>{routine};
  }

  // With the defaults, a variant, or any usable parameters: small tiles reach the cases of large
  // problems.
  void run(const Routine& routine) {
    const Size way = draw(3);
    if (ctx_.backend() == Backend::cpu || way == 0) return routine.run(ctx_);
    const std::vector<Params> variants = routine.variants(ctx_.info());
    Params params = variants[draw(std::ssize(variants))];
    Params any = params;
    any.set("threads", 32 << draw(5));
    if (any.find("lanes")) any.set("lanes", 1 << draw(8)).set("tile_kib", draw(3));
    if (way == 2 && !routine.why_unusable(any, ctx_.info())) params = any;
    log_ << " " << params.text();
    routine.run(ctx_, params);
  }

  static long double sum_of_parts(Number z) { return std::abs(z.real()) + std::abs(z.imag()); }

  Truth sum_over(Size terms, const std::function<Number(Size)>& term) const {
    Truth truth{0, 0, terms};
    for (Size i = 0; i < terms; ++i) {
      const Number value = term(i);
      truth.value += value;
      truth.magnitude += std::sqrt(std::norm(value));
    }
    return truth;
  }

  static Truth combine(Number alpha, const Truth& sum, Number rest) {
    return {alpha * sum.value + rest, std::abs(alpha) * sum.magnitude + std::abs(rest), sum.terms};
  }

  Truth largest_of(Size b) const {
    Size best = -1;
    double largest = -1;
    for (Size i = 0; i < x_.length[1]; ++i) {
      const Number z = x_.at(b, i);
      // Rounded as the routine's own sum is, which decides ties.
      double size =
          static_cast<double>(std::abs(z.real())) + static_cast<double>(std::abs(z.imag()));
      if (format_.part == Part::f32) size = static_cast<float>(size);
      if (size > largest) std::tie(best, largest) = std::pair{i, size};
    }
    return {static_cast<long double>(best)};
  }

  Truth truth_of(const Array& output, Size b, Size row, Size col) const {
    const Size n = x_.length[1];
    const auto x = [&](Size i) { return x_.at(b, i); };
    const auto y = [&](Size i) { return name_ == "gerc" ? std::conj(y_.at(b, i)) : y_.at(b, i); };
    const auto one = [](Number value) { return Truth{value, std::abs(value), 1}; };
    if (name_ == "copy" || name_ == "swap") return {&output == &y_ ? x(row) : y(row)};
    if (name_ == "scal") return one(alpha_.at(b) * x(row));
    if (name_ == "axpy") return combine(alpha_.at(b), one(x(row)), y(row));
    if (name_ == "dot") return sum_over(n, [&](Size i) { return x(i) * y(i); });
    if (name_ == "dotc") return sum_over(n, [&](Size i) { return std::conj(x(i)) * y(i); });
    if (name_ == "asum") return sum_over(n, [&](Size i) { return sum_of_parts(x(i)); });
    if (name_ == "iamax") return largest_of(b);
    if (name_ == "nrm2") {
      const Number norm = std::sqrt(sum_over(n, [&](Size i) { return std::norm(x(i)); }).value);
      return {norm, norm.real(), exact_ ? 0 : n + 2};
    }
    if (name_ != "gemv") return combine(alpha_.at(b), one(x(row) * y(col)), a_.at(b, row, col));
    const Truth sum = sum_over(n, [&](Size i) {
      const Number a = op_ == Op::none ? a_.at(b, row, i) : a_.at(b, i, row);
      return (op_ == Op::conjugate_transpose ? std::conj(a) : a) * x(i);
    });
    return combine(alpha_.at(b), sum, beta_.at(b) * y(row));
  }

  long double tolerance_of(const Truth& truth, Format output) const {
    if (truth.magnitude == 0) return 0;
    const bool whole = exact_ && name_ != "nrm2";
    const long double unit = whole ? 0 : format_.part == Part::f64 ? 0x1p-53L : 0x1p-24L;
    const long double steps = (truth.terms + 2 * format_.parts) * unit;
    const long double bound = (format_.parts == 2 ? 3 : 1) * steps / (1 - steps) * truth.magnitude;
    if (!output.is_narrow() || (whole && std::abs(truth.value) <= 256)) return bound;
    const long double rounding = output.part == Part::f16 ? 0x1p-11L : 0x1p-8L;
    return bound + rounding * (std::abs(truth.value) + bound) + 0x1p-24L;
  }

  bool compare(const Array& before, bool is_output) {
    Array after{before.format, before.length, before.step, before.lead, before.buffer->to_host()};
    std::vector<unsigned char> rest = after.bytes;
    bool right = true;
    if (is_output) {
      before.for_each([&](Size b, Size row, Size col) {
        const Truth truth = truth_of(before, b, row, col);
        const Number found = after.at(b, row, col);
        const bool overflows = before.format.part == Part::f16 && std::abs(truth.value) > 65000;
        if (right && !overflows &&
            !(std::abs(found - truth.value) <= tolerance_of(truth, before.format))) {
          log_ << "\n(" << b << "," << row << "," << col << ") is " << found << ", not "
               << truth.value;
          right = false;
        }
        const Size at = before.byte_of(b, row, col);
        std::copy_n(&before.bytes[at], before.format.bytes(), &rest[at]);
      });
    }
    if (rest != before.bytes) log_ << "\nbytes outside the output have changed";
    return right && rest == before.bytes;
  }

  const Context& ctx_;
  std::string name_;
  std::mt19937_64 random_;
  std::ostringstream log_;
  Size type_ = draw(6);
  Format format_{static_cast<Part>(type_ % 4), type_ < 4 ? 1 : 2};
  bool exact_ = draw(2) == 0;
  Op op_ = static_cast<Op>(draw(3));
  Order order_ = static_cast<Order>(draw(2));
  // Operands often agree in these, as the wide paths require.
  bool in_packs_ = draw(6) == 0;  // Every size is a multiple of a pack, and all is aligned.
  Size shared_kind_ = in_packs_ ? 4 * draw(2) : draw(6);
  Size shared_skew_ = draw(2) * draw(8);
  Size count_ = 0;
  Size ld_ = 1;
  Array x_, y_, a_, alpha_, beta_, result_;
};

}  // namespace

std::string check_random_call(const Context& ctx, const std::string& routine, std::uint64_t seed,
                              std::int64_t most_elements) {
  return RandomCall{ctx, routine, seed, most_elements}.check();
}

}  // namespace gbio::test
