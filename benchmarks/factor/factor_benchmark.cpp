// Times the factorisations and their fused solves, beside cuBLAS's and cuSOLVER's batched ones.
#include <algorithm>

#include "benchmarks/factor/peers.hpp"
#include "benchmarks/support/harness.hpp"
#include "gbio/blas.hpp"
#include "gbio/ragged_factor.hpp"

namespace gbio::bench {
namespace {

// Without a batch field, the matrices have about this many bytes.
constexpr std::int64_t kMatrixBytes = 1 << 28;
// cuSOLVER takes seconds for more eigenproblems.
constexpr std::int64_t kMostEigenproblems = 20000;

const std::vector<std::string> kTypes{"float", "double", "complex_float", "complex_double"};
const std::vector<std::string> kRoutines{"getrf", "gesv", "potrf", "posv", "geqrf", "gels", "syev"};

// Rounding may change a pivot, or the sign of a vector, so only Cholesky's variants can be compared
// element by element. The tests check the others, and the tuner sees to it that all are finite.
constexpr TuneTolerance kAnyFinite{1e30, 0};

// Scales random matrices so that they are positive definite once their diagonals are 1.
template <class T>
T* definite_matrices(Workload& work, const MatrixLayout& layout) {
  const std::int64_t n = layout.rows;
  T* a = work.input<T>(layout.span(), 0.25 / std::sqrt(static_cast<double>(n)));
  const T* one = work.keep(Buffer<T>{work.ctx(), std::vector<T>{1}}).data();
  copy(work.ctx(), VectorBatch<const T>{one, {n, 0, 0, layout.batch_count}},
       VectorBatch<T>{a, {n, layout.ld + 1, layout.stride, layout.batch_count}});
  return a;
}

template <class T>
std::unique_ptr<Routine> routine_of(const std::string& name, const FactorOperands<T>& on) {
  const std::int64_t count = on.a.batch_count();
  const auto list = VectorLayout::packed(std::min(on.a.rows(), on.a.cols()), count);
  const VectorBatch<std::int32_t> pivots{on.pivots, list};
  const Span<std::int32_t> info{on.info, count};
  if (name == "getrf") return std::make_unique<Getrf>(on.a, pivots, info);
  if (name == "gesv") return std::make_unique<Gesv>(on.a, pivots, on.b, info);
  if (name == "potrf") return std::make_unique<Potrf>(Triangle::lower, on.a, info);
  if (name == "posv") return std::make_unique<Posv>(Triangle::lower, on.a, on.b, info);
  if (name == "geqrf") return std::make_unique<Geqrf>(on.a, VectorBatch<T>{on.list, list});
  if (name == "gels") return std::make_unique<Gels>(on.a, on.b, info);
  const VectorBatch<RealOf<T>> values{reinterpret_cast<RealOf<T>*>(on.list), list};
  return std::make_unique<Syev>(Spectrum::vectors, Triangle::lower, on.a, values, info);
}

// Takes the entries by their addresses. If `is_unequal`, each is a leading block of random order.
template <class T>
void use_pointers(const std::string& name, const FactorOperands<T>& on, bool is_unequal,
                  Workload& work) {
  const std::int64_t count = on.a.batch_count();
  const auto table_of = [&](const MatrixBatch<T>& matrices) -> Span<T* const> {
    std::vector<T*> pointers(count);
    for (std::int64_t e = 0; e < count; ++e) pointers[e] = matrices[e];
    return work.keep(Buffer<T*>{work.ctx(), pointers});
  };
  Sizes orders = on.a.rows();
  if (is_unequal) {
    std::minstd_rand random(count);
    std::vector<std::int32_t> drawn(count);
    work.bytes = 0;
    for (std::int32_t& n : drawn) {
      n = static_cast<std::int32_t>(1 + random() % on.a.rows());
      work.bytes += 2.0 * sizeof(T) * n * static_cast<double>(n + on.b.cols());
    }
    orders = work.keep(Buffer<std::int32_t>{work.ctx(), drawn});
  }
  const RaggedMatrixBatch<T> a{table_of(on.a), orders, orders, on.a.order(), on.a.ld()};
  const RaggedMatrixBatch<T> b{table_of(on.b), orders, on.b.cols(), on.b.order(), on.b.ld()};
  const VectorBatch<std::int32_t> pivots{on.pivots, VectorLayout::packed(on.a.rows(), count)};
  const Span<std::int32_t> info{on.info, count};
  const auto use = [&](const RaggedFactor& call) {
    work.routine = std::make_unique<RaggedFactor>(call);
  };
  if (name == "getrf") return use(RaggedFactor::getrf(a, pivots, info));
  if (name == "gesv") return use(RaggedFactor::gesv(a, pivots, b, info));
  if (name == "potrf") return use(RaggedFactor::potrf(Triangle::lower, a, info));
  if (name == "posv") return use(RaggedFactor::posv(Triangle::lower, a, b, info));
  throw InvalidArgument("entries: only LU and Cholesky take pointers");
}

template <class T>
void set_up_as(const Shape& shape, Workload& work) {
  const std::string& name = shape.routine();
  const std::vector<std::int64_t> size = shape.sizes("size", 2);
  const auto [m, n] = std::pair{size[0], size[1]};
  const bool solves = name == "gesv" || name == "posv" || name == "gels";
  const std::int64_t sides = solves ? shape.integer("sides", 1) : 0;
  const std::int64_t filling = std::max<std::int64_t>(kMatrixBytes / (m * n * sizeof(T)), 1);
  const std::int64_t count =
      shape.integer("batch", name == "syev" ? std::min(filling, kMostEigenproblems) : filling);
  const Order order =
      shape.word("order", {"columns", "rows"}) == "rows" ? Order::row_major : Order::column_major;
  const auto a = MatrixLayout::packed(m, n, order, count);
  const auto b = MatrixLayout::packed(std::max(m, n), sides, order, count);
  const std::int64_t items = std::min(m, n) * count;
  const FactorOperands<T> on{
      {name.starts_with("po") ? definite_matrices<T>(work, a) : work.input<T>(a.span()), a},
      {work.input<T>(b.span()), b},
      work.output<T>(items, kAnyFinite),
      work.input<std::int32_t>(items),
      work.input<std::int32_t>(count)};
  const TuneTolerance tolerance = name.starts_with("po") ? sum_tolerance<T>(n) : kAnyFinite;
  work.consumes(on.a.data(), a.span(), tolerance);
  if (solves) work.consumes(on.b.data(), b.span(), tolerance);
  work.routine = routine_of(name, on);
  work.bytes = 2.0 * sizeof(T) * static_cast<double>(a.span() + b.span());
  work.items = static_cast<double>(count);
  const std::string entries = shape.word("entries", {"strided", "pointers", "unequal"});
  if (entries != "strided") use_pointers(name, on, entries == "unequal", work);
  [[maybe_unused]] const std::string peer = shape.word("peer", {"jacobi", "xsyev", "none"});
#ifdef GBIO_BENCHMARK_CUDA
  if constexpr (std::is_floating_point_v<T>) {
    if (order == Order::column_major && peer != "none" && work.ctx().backend() == Backend::gpu) {
      add_factor_peer(work, name, on, peer == "jacobi");
    }
  }
#endif
}

void set_up(const Shape& shape, Workload& work) {
  if (std::ranges::count(kRoutines, shape.routine()) == 0) return;
  const std::string type = shape.word("type", kTypes);
  if (type == "float") set_up_as<float>(shape, work);
  if (type == "double") set_up_as<double>(shape, work);
  if (type == "complex_float") set_up_as<std::complex<float>>(shape, work);
  if (type == "complex_double") set_up_as<std::complex<double>>(shape, work);
}

// Without `compares`, only the shapes that are worth a tuning record.
std::vector<std::string> standard_shapes(bool compares) {
  std::vector<std::string> shapes;
  const auto add = [&](const std::string& routine, const std::vector<int>& orders,
                       const std::string& rest = "") {
    for (const char* type : {"float", "double"}) {
      for (const int n : orders) {
        std::string& shape = shapes.emplace_back(routine);
        shape.append("/type:").append(type).append("/size:").append(std::to_string(n)).append(rest);
      }
    }
  };
  for (const char* routine : {"getrf", "gesv", "potrf", "posv", "geqrf"}) {
    add(routine, {2, 3, 4, 5, 8, 9, 13, 16, 17, 24, 25, 32, 33, 48, 64, 97, 119, 128});
  }
  add("syev", {2, 3, 4, 8, 9, 13, 16, 24, 32});
  if (!compares) return shapes;
  add("syev", {2, 3, 4, 8, 9, 13, 16, 24, 32}, "/peer:xsyev");
  add("syev", {64, 128}, "/batch:1000/peer:xsyev");
  for (const char* routine : {"getrf", "potrf", "geqrf"}) {
    add(routine, {2, 4, 8, 16, 64, 256, 512, 1024}, "/batch:64");
  }
  for (const char* routine : {"getrf", "potrf"}) {
    add(routine, {8, 32, 64, 128}, "/entries:pointers");
    add(routine, {8, 32, 64, 128}, "/entries:unequal");
  }
  return shapes;
}

std::string random_shape(std::mt19937_64& random) {
  const std::string& routine = kRoutines[random() % kRoutines.size()];
  return routine + "/type:" + kTypes[random() % 2] +
         "/size:" + std::to_string(random_size(random, 3, routine == "syev" ? 32 : 128));
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  return run(
      argc, argv,
      {"getrf|gesv|potrf|posv|geqrf|gels|syev/size:N|MxN[/type:float|double|complex_float|"
       "complex_double]\n[/batch:N][/sides:N][/order:columns|rows][/peer:jacobi|xsyev|none]\n"
       "[/entries:strided|pointers|unequal]\n"
       "Without a batch, as many matrices as fit in 256 MiB, and for syev at most 20,000.",
       standard_shapes(true), set_up, random_shape, standard_shapes(false)});
}
