// The routines on arrays of pointers: of one size beside the strided call, and of unequal sizes
// beside cuBLAS.
#include <numeric>

#include "benchmarks/matmul/peers.hpp"
#include "benchmarks/support/harness.hpp"
#include "gbio/ragged.hpp"
#include "gbio/transpose.hpp"
#include "host/runtime/message.hpp"

namespace gbio::bench {
namespace {

using detail::concat;
using Extents = std::vector<std::int32_t>;

#ifdef GBIO_BENCHMARK_CUDA
constexpr bool kCanUseCublas = true;
#else
constexpr bool kCanUseCublas = false;
#endif

// Keeps the names of these cases apart from those of the strided routines.
constexpr std::string_view kRagged = "ragged_";

constexpr const char* kRaggedHelp =
    "ragged_ and one of gemm, syrk, trsm, transpose, gemv, axpy or dot, then /size:N for one size "
    "or /upto:N for "
    "sizes from 1 to N that each entry and axis draws for itself, then "
    "[/type:float|double|half|cfloat|cdouble][/mib:N][/seed:N]. The operands fill 512 MiB by "
    "default. With /upto, /long:N gives the first entry this inner size or order. gemm takes "
    "[/op:nn|nt|tn|tt][/beta:1], and with /upto [/peer:padded|grouped]. With /size, [/n:N][/k:N] "
    "give the columns and the inner size sizes of their own, and /order:shuffled puts the entries "
    "of each operand in a random order";

template <class T>
class RaggedCase {
  static constexpr ScalarOf<T> kZero = 0, kOne = 1;

 public:
  RaggedCase(const Shape& shape, Workload& work)
      : shape_(shape),
        work_(work),
        is_uniform_(shape.has("size")),
        largest_(static_cast<int>(shape.integer(is_uniform_ ? "size" : "upto"))),
        random_(shape.integer("seed", 1)) {}

  void set_up() {
    const std::string name = shape_.routine().substr(kRagged.size());
    const bool of_vectors = name == "axpy" || name == "dot";
    const double mean = is_uniform_ ? largest_ : (largest_ + 1) / 2.0;
    const auto cols = static_cast<int>(shape_.integer("n", largest_));
    const auto depth = static_cast<int>(shape_.integer("k", largest_));
    const double mn = mean * mean * cols / largest_, mk = mean * mean * depth / largest_;
    const double elements = of_vectors            ? 2 * mean
                            : name == "gemm"      ? mn + mk + mk * cols / largest_
                            : name == "gemv"      ? mk
                            : name == "transpose" ? 2 * mn
                                                  : mean * mean + (name == "syrk" ? mk : mn);
    count_ = 1 + static_cast<std::int64_t>(static_cast<double>(shape_.integer("mib", 512) << 20) /
                                           (elements * sizeof(T)));
    Extents m = draw(largest_);
    const Extents n = draw(cols), one(count_, 1);
    Extents k = draw(depth);
    if (shape_.has("long")) (name == "trsm" ? m : k)[0] = static_cast<int>(shape_.integer("long"));
    if (name == "gemm") {
      gemm(m, n, k);
    } else if (name == "syrk") {
      const Operand a = operand(m, k), c = operand(m, m, true);
      use(Ragged::syrk(Triangle::lower, Op::none, kOne, a.matrices, kZero, c.matrices),
          Syrk{Triangle::lower, Op::none, kOne, a.strided, kZero, c.strided});
    } else if (name == "trsm") {
      if constexpr (sizeof(T) > 2) {
        // With a unit diagonal and small elements beside it, the solutions stay in range.
        const Operand a = operand(m, m, false, 1e-3 / m[0]), b = operand(m, n, true);
        work_.bytes += b.bytes;
        use(Ragged::trsm(Side::left, Triangle::lower, Op::none, Diagonal::unit, kOne, a.matrices,
                         b.matrices),
            Trsm{Side::left, Triangle::lower, Op::none, Diagonal::unit, kOne, a.strided,
                 b.strided});
      }
    } else if (name == "transpose") {
      const Operand a = operand(m, n), b = operand(n, m, true);
      use(Ragged::transpose(a.matrices, b.matrices), Transpose{a.strided, b.strided});
    } else if (name == "gemv") {
      const Operand a = operand(m, k), x = operand(k, one), y = operand(m, one, true);
      use(Ragged::gemv(Op::none, kOne, a.matrices, x.vectors, kZero, y.vectors),
          Gemv{Op::none, kOne, a.strided, x.strided.column(0), kZero, y.strided.column(0)});
    } else if (name == "axpy") {
      const Operand x = operand(m, one), y = operand(m, one, true);
      work_.bytes += y.bytes;
      use(Ragged::axpy(kOne, x.vectors, y.vectors),
          Axpy{kOne, x.strided.column(0), y.strided.column(0)});
    } else if (name == "dot") {
      const Operand x = operand(m, one), y = operand(m, one);
      const Span<T> sums{work_.output<T>(count_, sum_tolerance<T>(largest_)), count_};
      use(Ragged::dot(x.vectors, y.vectors, sums),
          Dot{x.strided.column(0), y.strided.column(0), sums});
    }
  }

 private:
  // One entry after another, in column-major order.
  struct Operand {
    RaggedMatrixBatch<T> matrices;
    RaggedVectorBatch<T> vectors;
    MatrixBatch<T> strided;  // Valid if the sizes are equal.
    T* const* pointers;
    double bytes;
  };

  Extents draw(int largest) {
    Extents sizes(count_, largest);
    for (std::int32_t& size : sizes)
      size = is_uniform_ ? size : 1 + static_cast<int>(random_() % largest);
    return sizes;
  }

  Sizes on_device(const Extents& sizes) {
    return is_uniform_ ? Sizes{sizes[0]}
                       : Sizes{work_.keep(Buffer<std::int32_t>{work_.ctx(), sizes})};
  }

  Operand operand(const Extents& rows, const Extents& cols, bool is_output = false,
                  double scale = 1) {
    const std::int64_t elements =
        std::inner_product(rows.begin(), rows.end(), cols.begin(), std::int64_t{0});
    T* const data =
        is_output
            ? work_.output<T>(
                  elements, sum_tolerance<T>(shape_.integer("long", shape_.integer("k", largest_))))
            : work_.input<T>(elements, scale);
    std::vector<T*> addresses(count_, data);
    for (std::int64_t b = 1; b < count_; ++b)
      addresses[b] = addresses[b - 1] + rows[b - 1] * cols[b - 1];
    if (is_uniform_ && shape_.word("order", {"ascending", "shuffled"}) == "shuffled")
      std::ranges::shuffle(addresses, random_);
    const Buffer<T*>& pointers = work_.keep(Buffer<T*>{work_.ctx(), addresses});
    const Sizes heights = on_device(rows);
    const auto bytes = static_cast<double>(elements * sizeof(T));
    work_.bytes += bytes;
    return {{pointers, heights, on_device(cols), Order::column_major},
            {pointers, heights},
            {data, MatrixLayout::packed(rows[0], cols[0], Order::column_major, count_)},
            pointers.data(),
            bytes};
  }

  template <class Strided>
  void use(const Ragged& routine, const Strided& strided) {
    work_.routine = std::make_unique<Ragged>(routine);
    if (is_uniform_) work_.peer = {"strided", [strided, ctx = work_.ctx()] { strided.run(ctx); }};
  }

  void gemm(const Extents& m, const Extents& n, const Extents& k) {
    const std::string ops = shape_.word("op", {"nn", "nt", "tn", "tt"});
    const Op op_a = ops[0] == 't' ? Op::transpose : Op::none;
    const Op op_b = ops[1] == 't' ? Op::transpose : Op::none;
    const auto beta = static_cast<float>(shape_.integer("beta", 0));
    const Operand a = op_a == Op::none ? operand(m, k) : operand(k, m);
    const Operand b = op_b == Op::none ? operand(k, n) : operand(n, k), c = operand(m, n, true);
    if (beta != 0) work_.bytes += c.bytes;
    use(Ragged::gemm(op_a, op_b, kOne, a.matrices, b.matrices, ScalarOf<T>(beta), c.matrices),
        Gemm{op_a, op_b, kOne, a.strided, b.strided, ScalarOf<T>(beta), c.strided});
    const double flop_per_term = std::is_same_v<T, RealOf<T>> ? 2 : 8;
    for (std::int64_t i = 0; i < count_; ++i) work_.flop += flop_per_term * m[i] * n[i] * k[i];
    work_.set_hopper_peak(sizeof(T) == 2 ? 4096 : 256);
    if constexpr (kCanUseCublas) {
      if (is_uniform_ || shape_.has("long") || work_.ctx().backend() == Backend::cpu) return;
      constexpr detail::NumberType kType = detail::NumberTraits<T>::type;
      if (shape_.word("peer", {"padded", "grouped"}) == "grouped") {
        if (ops != "nn" || beta != 0) throw InvalidArgument("peer:grouped takes no op or beta");
        return add_cublas_grouped_gemm(work_, kType, m, n, k, a.pointers, b.pointers, c.pointers);
      }
      const auto padded = [&] {
        const auto layout = MatrixLayout::packed(largest_, largest_, Order::column_major, count_);
        return MatrixBatch<T>{work_.input<T>(layout.span()), layout};
      };
      add_cublas_gemm(work_, kType, op_a, op_b, padded(), padded(), beta, padded());
    }
  }

  const Shape& shape_;
  Workload& work_;
  bool is_uniform_;
  int largest_;
  std::int64_t count_ = 0;
  std::mt19937_64 random_;
};

void set_up_ragged(const Shape& shape, Workload& work) {
  if (!shape.routine().starts_with(kRagged)) return;
  const std::string type = shape.word("type", {"float", "double", "half", "cfloat", "cdouble"});
  if (type == "float") RaggedCase<float>{shape, work}.set_up();
  if (type == "double") RaggedCase<double>{shape, work}.set_up();
  if (type == "cfloat") RaggedCase<std::complex<float>>{shape, work}.set_up();
  if (type == "cdouble") RaggedCase<std::complex<double>>{shape, work}.set_up();
  if (type == "half") RaggedCase<half>{shape, work}.set_up();
}

std::vector<std::string> ragged_shapes() {
  std::vector<std::string> shapes;
  const auto add = [&](const char* routine, std::initializer_list<const char*> types,
                       std::initializer_list<const char*> sizes) {
    for (const char* type : types) {
      for (const char* size : sizes)
        shapes.push_back(concat(kRagged, routine, "/type:", type, '/', size));
    }
  };
  add("gemm", {"float", "double", "half"},
      {"upto:32", "upto:128", "size:4", "size:8", "size:13", "size:16", "size:24", "size:32",
       "size:37", "size:64", "size:100", "size:128", "size:512", "upto:32/op:tn/seed:2",
       "upto:128/op:tn/seed:2", "upto:32/op:nt/beta:1", "upto:128/op:nt/beta:1"});
  add("gemm", {"cfloat", "cdouble"}, {"upto:32", "upto:128"});
  add("gemm", {"float", "double"}, {"upto:32/mib:64/peer:grouped", "upto:128/peer:grouped"});
  for (const char* routine : {"syrk", "trsm", "transpose", "gemv"}) {
    add(routine, {"float", "double"}, {"upto:32", "upto:128", "size:8", "size:32", "size:128"});
  }
  for (const char* routine : {"syrk", "transpose", "gemv"})
    add(routine, {"half"}, {"size:8", "size:32", "size:128"});
  for (const char* routine : {"axpy", "dot"})
    add(routine, {"float", "double", "half"}, {"upto:256", "size:64", "size:1K", "size:1M"});
  for (const char* routine : {"gemm", "gemv"}) add(routine, {"float"}, {"upto:32/mib:1/long:1M"});
  add("trsm", {"float"}, {"upto:2/mib:1/long:8K"});
  return shapes;
}

// A call on arrays of pointers.
std::string random_ragged_shape(std::mt19937_64& random) {
  const auto any_of = [&](std::initializer_list<const char*> words) -> std::string {
    return words.begin()[random() % words.size()];
  };
  const std::string routine =
      any_of({"gemm", "gemm", "gemm", "gemm", "syrk", "gemv", "trsm", "transpose", "axpy", "dot"});
  const std::string start =
      concat(kRagged, routine, "/type:",
             routine == "trsm" ? any_of({"float", "double"}) : any_of({"float", "double", "half"}),
             "/size:");
  if (routine == "axpy" || routine == "dot") return concat(start, random_size(random, 32, 1 << 16));
  const std::int64_t m = random_size(random, 6, 200), n = random_size(random, 6, 200),
                     k = random_size(random, 6, 200);
  if (routine == "gemm")
    return concat(start, m, "/n:", n, "/k:", k, "/op:", any_of({"nn", "nt", "tn", "tt"}));
  return routine == "syrk" || routine == "gemv" ? concat(start, m, "/k:", k)
                                                : concat(start, m, "/n:", n);
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  return run(argc, argv, {kRaggedHelp, ragged_shapes(), set_up_ragged, random_ragged_shape});
}
