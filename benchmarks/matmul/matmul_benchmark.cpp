// gemm, syrk and trsm on packed batches, beside cuBLAS.
#include "benchmarks/matmul/peers.hpp"
#include "benchmarks/support/harness.hpp"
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

constexpr const char* kShapeHelp =
    "gemm/size:MxNxK[/ops:nn|nt|tn|tt], syrk/size:NxK[/op:n|t] or trsm/size:MxN[/side:left|right],"
    " then [/type:float|double|half|bfloat16|complex_float|complex_double][/order:row|column]"
    "[/batch:N] and, except for trsm, [/beta:N]. The default batch fills 1 GiB. own_gemm is gemm as"
    " a graph node runs it, without cuBLAS";

// Plans like a graph node, but launches directly.
class OwnGemm final : public Routine {
 public:
  explicit OwnGemm(Gemm gemm) : gemm_(std::move(gemm)) {}

  void validate() const override { gemm_.validate(); }
  TuningKey classify() const override { return gemm_.classify(); }
  Params default_params(const DeviceInfo& device) const override {
    return variants(device).front();
  }
  std::vector<Params> variants(const DeviceInfo& device) const override {
    std::vector<Params> all = gemm_.variants(device);
    std::erase(all, detail::level3::params_of(detail::level3::Method::cublas));
    return all;
  }
  void plan(const Params& params, Plan& plan) const override { gemm_.plan(params, plan); }
  void run_cpu(const Context& ctx) const override { gemm_.run_cpu(ctx); }

 private:
  Gemm gemm_;
};

template <class T>
class Case {
 public:
  Case(const Shape& shape, Workload& work)
      : shape_(shape),
        work_(work),
        order_(shape.word("order", {"row", "column"}) == "row" ? Order::row_major
                                                               : Order::column_major) {}

  void gemm(bool is_own) {
    const std::vector<std::int64_t> size = sizes(3);
    const std::int64_t m = size[0], n = size[1], k = size[2];
    const std::string ops = shape_.word("ops", {"nn", "nt", "tn", "tt"});
    const Op op_a = op_of(ops[0]), op_b = op_of(ops[1]);
    const auto beta = static_cast<float>(shape_.integer("beta", 0));
    count(m * k + k * n + m * n, beta == 0 ? 0 : m * n, 2.0 * m * n * k);
    const MatrixBatch<T> a = input(op_a, m, k), b = input(op_b, k, n), c = output(m, n, k);
    const Gemm call{op_a, op_b, 1.0F, a, b, beta, c};
    work_.routine = is_own ? std::unique_ptr<Routine>{std::make_unique<OwnGemm>(call)}
                           : std::make_unique<Gemm>(call);
    if constexpr (kHasCublas) add_cublas_gemm(work_, kType, op_a, op_b, a, b, beta, c);
  }

  void syrk() {
    const std::vector<std::int64_t> size = sizes(2);
    const std::int64_t n = size[0], k = size[1];
    const Op op = op_of(shape_.word("op", {"n", "t"})[0]);
    const auto beta = static_cast<float>(shape_.integer("beta", 0));
    count(n * k + n * n, beta == 0 ? 0 : n * n, 1.0 * n * (n + 1) * k);
    const MatrixBatch<T> a = input(op, n, k), c = output(n, n, k);
    work_.routine = std::make_unique<Syrk>(Triangle::lower, op, 1.0F, a, beta, c);
    if constexpr (kHasCublas)
      add_cublas_gemm(work_, kType, op, op == Op::none ? Op::transpose : Op::none, a, a, beta, c);
  }

  void trsm() {
    const std::vector<std::int64_t> size = sizes(2);
    const std::int64_t m = size[0], n = size[1];
    const Side side = shape_.word("side", {"left", "right"}) == "left" ? Side::left : Side::right;
    const std::int64_t order = side == Side::left ? m : n;
    count(order * order + m * n, m * n, 1.0 * order * m * n);
    const MatrixBatch<T> a = input(Op::none, order, order, 1.0 / order), b = input(Op::none, m, n);
    work_.consumes(b.data(), b.span(), sum_tolerance<T>(order));
    add_to_diagonal(a);
    work_.routine =
        std::make_unique<Trsm>(side, Triangle::lower, Op::none, Diagonal::stored, 1.0F, a, b);
    if constexpr (kHasCublas) {
      if (work_.ctx().backend() == Backend::gpu) add_cublas_trsm(work_, kType, side, a, b);
    }
  }

 private:
  static constexpr detail::NumberType kType = detail::NumberTraits<T>::type;

  static Op op_of(char letter) { return letter == 'n' ? Op::none : Op::transpose; }

  // The limit keeps the count of an entry's bytes within 64 bits.
  std::vector<std::int64_t> sizes(std::size_t count) const {
    std::vector<std::int64_t> all = shape_.sizes("size", count);
    if (std::ranges::max(all) > 256 << 20) throw InvalidArgument("a size is more than 256M");
    return all;
  }

  // Of one entry. Whole matrices count, also where a triangle is used.
  void count(std::int64_t stored, std::int64_t moved_again, double real_flop) {
    const std::int64_t bytes = stored * std::int64_t{sizeof(T)};
    batch_count_ = shape_.integer("batch", ((std::int64_t{1} << 30) + bytes - 1) / bytes);
    work_.bytes = static_cast<double>(batch_count_ * (stored + moved_again)) * sizeof(T);
    work_.flop = real_flop * batch_count_ * (std::is_same_v<T, RealOf<T>> ? 1 : 4);
    // double reaches the rate of float on the tensor cores.
    work_.set_hopper_peak(sizeof(T) == 2 ? 4096 : 256);
  }

  // Its op is rows x cols.
  MatrixBatch<T> input(Op op, std::int64_t rows, std::int64_t cols, double scale = 1) {
    if (op != Op::none) std::swap(rows, cols);
    const MatrixLayout layout = MatrixLayout::packed(rows, cols, order_, batch_count_);
    return {work_.input<T>(layout.span(), scale), layout};
  }

  MatrixBatch<T> output(std::int64_t rows, std::int64_t cols, std::int64_t terms) {
    const MatrixLayout layout = MatrixLayout::packed(rows, cols, order_, batch_count_);
    return {work_.output<T>(layout.span(), sum_tolerance<T>(terms)), layout};
  }

  // Adds the identity, which makes the systems well conditioned.
  void add_to_diagonal(const MatrixBatch<T>& a) {
    std::vector<T> ones(a.rows() * a.rows());
    for (std::int64_t i = 0; i < a.rows(); ++i) ones[i * a.rows() + i] = 1;
    const Buffer<T> memory{work_.ctx(), ones};
    const auto identity =
        MatrixBatch<const T>{memory, MatrixLayout::packed(a.rows(), a.rows(), order_)}.broadcast(
            batch_count_);
    gbio::syrk(work_.ctx(), Triangle::lower, Op::none, 1.0F, identity, 1.0F, a);
  }

  const Shape& shape_;
  Workload& work_;
  Order order_;
  std::int64_t batch_count_ = 0;
};

template <class T>
void set_up_as(const Shape& shape, Workload& work) {
  Case<T> of{shape, work};
  if (shape.routine() == "gemm" || shape.routine() == "own_gemm")
    of.gemm(shape.routine() != "gemm");
  if (shape.routine() == "syrk") of.syrk();
  if (shape.routine() != "trsm") return;
  if constexpr (sizeof(T) > 2) {
    of.trsm();
  } else {
    throw InvalidArgument("trsm has no 16-bit types");
  }
}

void set_up(const Shape& shape, Workload& work) {
  const std::string type = shape.word(
      "type", {"float", "double", "half", "bfloat16", "complex_float", "complex_double"});
  if (type == "float") set_up_as<float>(shape, work);
  if (type == "double") set_up_as<double>(shape, work);
  if (type == "half") set_up_as<half>(shape, work);
  if (type == "bfloat16") set_up_as<bfloat16>(shape, work);
  if (type == "complex_float") set_up_as<std::complex<float>>(shape, work);
  if (type == "complex_double") set_up_as<std::complex<double>>(shape, work);
}

std::vector<std::string> standard_shapes() {
  std::vector<std::string> shapes;
  const auto add = [&](const char* routine, std::initializer_list<const char*> types,
                       std::initializer_list<const char*> sizes) {
    for (const char* type : types) {
      for (const char* size : sizes)
        shapes.push_back(concat(routine, "/type:", type, "/size:", size));
    }
  };
  add("gemm", {"float", "double", "half"},
      {"4", "8", "13", "16", "20", "24", "32", "1000x4x4", "512x20x20", "48", "61", "64", "96",
       "128", "256", "1024", "4096"});
  add("own_gemm", {"float", "double", "half"},
      {"48", "61", "64", "96", "128", "256", "1024", "4096"});
  add("gemm", {"complex_float", "complex_double"}, {"4", "8", "13", "16", "24", "32"});
  add("own_gemm", {"complex_float", "complex_double"}, {"256"});
  add("syrk", {"float", "double"}, {"8", "16", "32", "64", "256", "1024", "8/beta:1"});
  add("trsm", {"float", "double"}, {"8", "16", "32", "64", "256", "1024/batch:1"});
  return shapes;
}

// own_gemm has gemm's keys, and would replace the records that choose cuBLAS.
std::vector<std::string> tuning_shapes() {
  std::vector<std::string> shapes = standard_shapes();
  std::erase_if(shapes, [](const std::string& shape) { return shape.starts_with("own_gemm"); });
  return shapes;
}

// Mostly small matrices, in batches of 32 to 512 MiB.
std::string random_shape(std::mt19937_64& random) {
  constexpr std::array<std::pair<const char*, int>, 3> kTypes{
      {{"float", 4}, {"double", 8}, {"half", 2}}};
  const std::uint64_t kind = random() % 6;
  const auto [type, bytes] = kTypes[random() % (kind == 0 ? 2 : 3)];
  const auto size = [&] { return random_size(random, 3, kind == 0 ? 64 : 200); };
  const std::int64_t m = size(), n = size(), k = size();
  const std::int64_t elements = kind == 0   ? m * (m + n)
                                : kind == 1 ? m * (m + k)
                                            : m * n + k * (m + n);
  const std::int64_t batch = random_size(random, 32 << 20, 512 << 20) / (elements * bytes);
  const std::string sizes = kind == 0   ? concat("trsm/size:", m, 'x', n)
                            : kind == 1 ? concat("syrk/size:", m, 'x', k)
                                        : concat("gemm/size:", m, 'x', n, 'x', k);
  return concat(sizes, "/type:", type, "/batch:", batch);
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  return run(argc, argv, {kShapeHelp, standard_shapes(), set_up, random_shape, tuning_shapes()});
}
