#include "benchmarks/matmul/cases.hpp"

#include "benchmarks/graph/node_launch.hpp"
#include "benchmarks/matmul/peers.hpp"
#include "benchmarks/support/harness.hpp"
#include "gbio/blas.hpp"
#include "host/matmul/variants.hpp"
#include "host/runtime/message.hpp"

namespace gbio::bench {
namespace {

using detail::concat;

#ifdef GBIO_BENCHMARK_CUDA
constexpr bool kHasCublas = true;
#else
constexpr bool kHasCublas = false;
#endif

// Plans like a graph node, but launches directly.
class OwnGemm final : public Routine {
 public:
  explicit OwnGemm(Gemm gemm) : gemm_(std::move(gemm)) {}

  void validate() const override { gemm_.validate(); }
  TuningKey classify() const override { return gemm_.classify(); }
  Params default_params(const DeviceInfo& device) const override {
    if (!fastest_) fastest_ = variants(device).front();
    return *fastest_;
  }
  std::optional<std::string> why_unusable(const Params& params,
                                          const DeviceInfo& device) const override {
    if (is_cublas(params)) return "it leaves out cuBLAS";
    return gemm_.why_unusable(params, device);
  }
  std::vector<Params> variants(const DeviceInfo& device) const override {
    std::vector<Params> all = gemm_.variants(device);
    std::erase_if(all, is_cublas);
    return all;
  }
  void plan(const Params& params, Plan& plan) const override { gemm_.plan(params, plan); }
  void run_cpu(const Context& ctx) const override { gemm_.run_cpu(ctx); }

 private:
  static bool is_cublas(const Params& params) {
    return params.find("kernel") == static_cast<int>(detail::level3::Method::cublas);
  }

  Gemm gemm_;
  // The context remembers no choice for a routine of this kind, and making one takes long.
  mutable std::optional<Params> fastest_;
};

Op op_of(char letter) { return letter == 'n' ? Op::none : Op::transpose; }

// What the cases of all types share. Without a workload, their operands do not exist.
class CaseBase {
 protected:
  CaseBase(const Shape& shape, Workload* work, int element_bytes, bool is_complex)
      : shape_(shape),
        work_(work),
        element_bytes_(element_bytes),
        is_complex_(is_complex),
        order_(shape.word("order", {"row", "column"}) == "row" ? Order::row_major
                                                               : Order::column_major),
        pad_(shape.integer("pad", 0)),
        has_scalars_in_memory_(shape.word("scalars", {"host", "memory"}) == "memory"),
        is_node_(asks_for_node(shape)) {
    // These only label a case.
    shape.word("spectral", {"flat", "r", "s", "t"});
    shape.integer("points", 0);
  }

  // The limit keeps the count of an entry's bytes within 64 bits.
  std::vector<std::int64_t> sizes(std::size_t count) const {
    std::vector<std::int64_t> all = shape_.sizes("size", count);
    if (std::ranges::max(all) > 256 << 20) throw InvalidArgument("a size is more than 256M");
    return all;
  }

  // Of one entry. Whole matrices count, also where a triangle is used.
  void count(std::int64_t stored, std::int64_t moved_again, double real_flop) {
    const std::int64_t bytes = stored * element_bytes_;
    batch_count_ = shape_.integer("batch", ((std::int64_t{1} << 30) + bytes - 1) / bytes);
    if (work_ == nullptr) return;
    work_->bytes = static_cast<double>(batch_count_ * (stored + moved_again)) * element_bytes_;
    work_->flop = real_flop * static_cast<double>(batch_count_) * (is_complex_ ? 4 : 1);
    // double reaches the rate of float on the tensor cores.
    work_->set_hopper_peak(element_bytes_ == 2 ? 4096 : 256);
  }

  // Its op is rows x cols.
  MatrixLayout layout_of(Op op, std::int64_t rows, std::int64_t cols,
                         bool is_broadcast = false) const {
    if (op != Op::none) std::swap(rows, cols);
    MatrixLayout layout = MatrixLayout::packed(rows, cols, order_, batch_count_);
    layout.ld += pad_;
    layout.stride = is_broadcast ? 0 : layout.ld * layout.outer();
    return layout;
  }

  void* absent_operand() {
    return reinterpret_cast<void*>(std::uintptr_t{++absent_operands_} << 40);
  }

  bool has_peer() const { return work_ != nullptr && work_->ctx().backend() == Backend::gpu; }

  template <class Call>
  std::unique_ptr<Routine> routine_of(const Call& call) const {
    if (is_node_ && work_ != nullptr) return std::make_unique<NodeLaunch>(work_->ctx(), call);
    return std::make_unique<Call>(call);
  }

  const Shape& shape_;
  Workload* work_;
  int element_bytes_;
  bool is_complex_;
  Order order_;
  std::int64_t pad_;
  bool has_scalars_in_memory_, is_node_;
  std::int64_t batch_count_ = 0;
  unsigned absent_operands_ = 0;
};

template <class T>
class Case : CaseBase {
 public:
  Case(const Shape& shape, Workload* work)
      : CaseBase(shape, work, sizeof(T), !std::is_same_v<T, RealOf<T>>) {}

  std::unique_ptr<Routine> make() {
    const std::string& routine = shape_.routine();
    if (routine == "gemm" || routine == "own_gemm") return gemm(routine != "gemm");
    if (routine == "syrk" || routine == "gram") return syrk(routine == "gram");
    if (routine == "herk") return herk();
    if (routine != "trsm") return nullptr;
    if constexpr (sizeof(T) > 2) return trsm();
    throw InvalidArgument("trsm has no 16-bit types");
  }

 private:
  using S = ScalarOf<T>;
  static constexpr detail::NumberType kType = detail::NumberTraits<T>::type;

  std::unique_ptr<Routine> gemm(bool is_own) {
    const std::vector<std::int64_t> size = sizes(3);
    const std::int64_t m = size[0], n = size[1], k = size[2];
    const std::string ops = shape_.word("ops", {"nn", "nt", "tn", "tt"});
    const std::string shared = shape_.word("broadcast", {"none", "a", "b"});
    const Op op_a = op_of(ops[0]), op_b = op_of(ops[1]);
    const auto beta = static_cast<float>(shape_.integer("beta", 0));
    count((shared == "a" ? 0 : m * k) + (shared == "b" ? 0 : k * n) + m * n, beta == 0 ? 0 : m * n,
          2.0 * m * n * k);
    const MatrixBatch<T> a = input(layout_of(op_a, m, k, shared == "a"));
    const MatrixBatch<T> b = input(layout_of(op_b, k, n, shared == "b"));
    const MatrixBatch<T> c = output(m, n, k);
    if constexpr (kHasCublas) {
      if (has_peer()) add_cublas_gemm(*work_, kType, op_a, op_b, a, b, beta, c);
    }
    const Gemm call{op_a, op_b, one(), a, b, beta, c};
    return is_own ? std::make_unique<OwnGemm>(call) : routine_of(call);
  }

  // The operands of a product of a with its own transpose, which `flip` forms.
  struct Square {
    Op op, other;
    float beta;
    MatrixBatch<T> a, c;
  };

  Square square(Op flip, bool is_whole) {
    const std::vector<std::int64_t> size = sizes(2);
    const std::int64_t n = size[0], k = size[1];
    const Op op = shape_.word("op", {"n", "t"}) == "n" ? Op::none : flip;
    const Op other = op == Op::none ? flip : Op::none;
    const auto beta = static_cast<float>(shape_.integer("beta", 0));
    count(n * k + n * n, beta == 0 ? 0 : n * n, 1.0 * n * (is_whole ? 2 * n : n + 1) * k);
    const MatrixBatch<T> a = input(layout_of(op, n, k)), c = output(n, n, k);
    if constexpr (kHasCublas) {
      if (has_peer()) add_cublas_gemm(*work_, kType, op, other, a, a, beta, c);
    }
    return {op, other, beta, a, c};
  }

  std::unique_ptr<Routine> herk() {
    const auto [op, other, beta, a, c] = square(Op::conjugate_transpose, false);
    return routine_of(Herk{Triangle::lower, op, one<RealOf<S>>(), a, beta, c});
  }

  std::unique_ptr<Routine> syrk(bool through_gemm) {
    const auto [op, other, beta, a, c] = square(Op::transpose, through_gemm);
    if (through_gemm) return routine_of(Gemm{op, other, one(), a, a, beta, c});
    return routine_of(Syrk{Triangle::lower, op, one(), a, beta, c});
  }

  std::unique_ptr<Routine> trsm() {
    const std::vector<std::int64_t> size = sizes(2);
    const std::int64_t m = size[0], n = size[1];
    const Side side = shape_.word("side", {"left", "right"}) == "left" ? Side::left : Side::right;
    const std::int64_t order = side == Side::left ? m : n;
    count(order * order + m * n, m * n, 1.0 * order * m * n);
    const MatrixBatch<T> a = input(layout_of(Op::none, order, order), 1.0 / order),
                         b = input(layout_of(Op::none, m, n));
    if (work_ != nullptr) {
      work_->consumes(b.data(), b.span(), sum_tolerance<T>(order));
      add_identity(a);
    }
    if constexpr (kHasCublas) {
      if (has_peer()) add_cublas_trsm(*work_, kType, side, a, b);
    }
    return routine_of(Trsm{side, Triangle::lower, Op::none, Diagonal::stored, one(), a, b});
  }

  template <class R = S>
  Scalar<R> one() {
    if (!has_scalars_in_memory_) return 1.0F;
    if (work_ == nullptr) return Scalar<R>::shared(static_cast<const R*>(absent_operand()));
    return Scalar<R>::shared(work_->keep(Buffer<R>{work_->ctx(), std::vector{R{1}}}).data());
  }

  MatrixBatch<T> input(const MatrixLayout& layout, double scale = 1) {
    return {work_ != nullptr ? work_->input<T>(layout.span(), scale)
                             : static_cast<T*>(absent_operand()),
            layout};
  }

  MatrixBatch<T> output(std::int64_t rows, std::int64_t cols, std::int64_t terms) {
    const MatrixLayout layout = layout_of(Op::none, rows, cols);
    if (work_ == nullptr) return input(layout);
    return {work_->output<T>(layout.span(), sum_tolerance<T>(terms)), layout};
  }

  // This makes the systems well conditioned.
  void add_identity(const MatrixBatch<T>& a) {
    const Buffer<T> unit{work_->ctx(), std::vector{T{1}}};
    axpy(work_->ctx(), 1.0F, VectorBatch{unit.data(), {a.rows(), 0}}, a.diagonal());
  }
};

std::unique_ptr<Routine> make_routine(const Shape& shape, Workload* work) {
  const std::string type = shape.word(
      "type", {"float", "double", "half", "bfloat16", "complex_float", "complex_double"});
  if (type == "float") return Case<float>{shape, work}.make();
  if (type == "double") return Case<double>{shape, work}.make();
  if (type == "half") return Case<half>{shape, work}.make();
  if (type == "bfloat16") return Case<bfloat16>{shape, work}.make();
  if (type == "complex_float") return Case<std::complex<float>>{shape, work}.make();
  return Case<std::complex<double>>{shape, work}.make();
}

struct TypeName {
  const char* name;
  int bytes;
  double work_of_term;  // Relative to float.
};

// The real types, which most programs use, come twice.
constexpr std::array<TypeName, 8> kTypes{{{"float", 4, 1},
                                          {"double", 8, 1},
                                          {"half", 2, 0.25},
                                          {"bfloat16", 2, 0.25},
                                          {"float", 4, 1},
                                          {"double", 8, 1},
                                          {"complex_float", 8, 4},
                                          {"complex_double", 16, 4}}};

}  // namespace

void set_up(const Shape& shape, Workload& work) { work.routine = make_routine(shape, &work); }

std::unique_ptr<Routine> routine_without_operands(const Shape& shape) {
  return make_routine(shape, nullptr);
}

std::string random_shape(std::mt19937_64& random) {
  constexpr double kMostBytes = 256 << 20;
  constexpr double kMostTerms = 8e9;
  const auto chance = [&](unsigned one_in) { return random() % one_in == 0; };
  const auto extent = [&] {
    const std::int64_t size = random_size(random, 1,
                                          chance(8)   ? 1'000'000
                                          : chance(4) ? 4096
                                                      : 200);
    return chance(3) ? (size + 7) / 8 * 8 : size;
  };
  for (;;) {
    const std::uint64_t kind = random() % 6;
    const bool is_solve = kind == 0, is_symmetric = kind == 1;
    const TypeName& type = kTypes[random() % kTypes.size()];
    const std::int64_t m = extent(), n = is_symmetric ? m : extent(), k = is_solve ? m : extent();
    const auto rows = static_cast<double>(m), cols = static_cast<double>(n),
               depths = static_cast<double>(k);
    const double bytes = type.bytes * (rows * (depths + cols) + (kind > 1 ? depths * cols : 0));
    const double terms = rows * cols * depths * type.work_of_term;
    const double most = std::min({kMostBytes / bytes, kMostTerms / terms, 1e7});
    if (most < 1 || (is_solve && type.bytes == 2)) continue;
    // A few entries only if they are large enough to time.
    const auto fullest = static_cast<std::int64_t>(most);
    const std::int64_t batch =
        fullest < 64 && chance(2) ? 1 : random_size(random, fullest / 8 + 1, fullest);

    std::string shape;
    if (is_solve) {
      shape =
          chance(2) ? concat("trsm/size:", m, 'x', n) : concat("trsm/side:right/size:", n, 'x', m);
    } else if (is_symmetric) {
      const bool is_hermitian = type.work_of_term > 1 && chance(2);
      shape = concat(is_hermitian ? "herk" : "syrk", "/size:", m, 'x', k, chance(2) ? "/op:t" : "");
    } else {
      shape = concat("gemm/size:", m, 'x', n, 'x', k, "/ops:");
      for (int i = 0; i < 2; ++i) shape += chance(2) ? 'n' : 't';
      if (batch > 1 && chance(6)) shape += chance(2) ? "/broadcast:a" : "/broadcast:b";
    }
    shape += concat("/type:", type.name, "/batch:", batch);
    if (chance(6)) shape += concat("/pad:", random_size(random, 1, 8));
    if (!is_solve && chance(4)) shape += "/beta:1";
    if (chance(8)) shape += "/scalars:memory";
    return shape;
  }
}

std::string random_small_gemm(std::mt19937_64& random, int largest, std::int64_t bytes) {
  const TypeName& type = kTypes[random() % 3];
  const auto size = [&] { return 1 + static_cast<std::int64_t>(random() % largest); };
  const std::int64_t m = size(), n = size(), k = size();
  return concat("gemm/size:", m, 'x', n, 'x', k, "/type:", type.name,
                "/batch:", bytes / ((m * n + k * (m + n)) * type.bytes));
}

}  // namespace gbio::bench
