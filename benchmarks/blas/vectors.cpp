// The level 1 and 2 routines, beside cuBLAS where it has a batched counterpart.
#include <algorithm>
#include <complex>

#include "benchmarks/graph/node_launch.hpp"
#include "benchmarks/matmul/peers.hpp"
#include "benchmarks/support/harness.hpp"
#include "gbio/blas.hpp"
#include "host/runtime/message.hpp"

#ifdef GBIO_BENCHMARK_CUDA
#include <cublas_v2.h>
#endif

namespace gbio::bench {
namespace {

const std::vector<std::string> kTypes{"float",    "double",        "half",
                                      "bfloat16", "complex_float", "complex_double"};

// Unless a case names its batch count, its operands take this much.
constexpr std::int64_t kOperandBytes = std::int64_t{1} << 30;

std::int64_t batch_count(const Shape& shape, std::int64_t bytes_per_entry) {
  return shape.integer("batch", (kOperandBytes + bytes_per_entry - 1) / bytes_per_entry);
}

VectorLayout layout_of(const Shape& shape, std::int64_t n, std::int64_t count) {
  const std::string kind = shape.word("layout", {"packed", "interleaved", "padded"});
  if (kind == "interleaved") return VectorLayout::interleaved(n, count);
  return {n, 1, kind == "padded" ? (n / 8 + 1) * 8 : n, count};
}

template <class Call>
void set_call(const Shape& shape, Workload& work, const Call& call) {
  if (asks_for_node(shape)) {
    work.routine = std::make_unique<NodeLaunch>(work.ctx(), call);
  } else {
    work.routine = std::make_unique<Call>(call);
  }
}

template <class T>
Scalar<ScalarOf<T>> alpha_of(const Shape& shape, Workload& work, std::int64_t count) {
  if (shape.word("alpha", {"host", "per_entry"}) == "host") return -1;
  work.bytes += static_cast<double>(count * sizeof(ScalarOf<T>));
  return Scalar<ScalarOf<T>>::per_entry(work.input<ScalarOf<T>>(count));
}

template <class T>
void set_up_vectors(const Shape& shape, Workload& work) {
  const std::string& name = shape.routine();
  const bool two_vectors =
      name == "copy" || name == "swap" || name == "axpy" || name == "axpby" || name == "dot";
  const std::int64_t bytes_per_item = (two_vectors ? 2 : 1) * sizeof(T);
  const std::int64_t n = shape.integer("n", kOperandBytes / bytes_per_item);
  const std::int64_t count = batch_count(shape, std::max<std::int64_t>(n, 1) * bytes_per_item);
  const VectorLayout layout = layout_of(shape, n, count);
  const auto input = [&](double scale = 1) {
    const std::int64_t offset = shape.integer("offset", 0);
    if (offset < 0) throw InvalidArgument("offset must not be negative");
    return VectorBatch{work.input<T>(offset + layout.span(), scale) + offset, layout};
  };
  const auto output = [&] {
    return VectorBatch{work.output<T>(layout.span(), sum_tolerance<T>(1)), layout};
  };
  const auto result = [&]<class R>(R) {
    work.bytes += static_cast<double>(count * sizeof(R));
    return Span<R>{work.output<R>(count, sum_tolerance<T>(n)), count};
  };
  const int passes = name == "swap"                  ? 4
                     : name.starts_with("axp")       ? 3
                     : two_vectors || name == "scal" ? 2
                                                     : 1;
  work.bytes = static_cast<double>(passes * n * count * sizeof(T));

  if (name == "copy") {
    set_call(shape, work, Copy(input(), output()));
  } else if (name == "swap") {
    set_call(shape, work, Swap(output(), output()));
  } else if (name == "scal") {
    set_call(shape, work, Scal(alpha_of<T>(shape, work, count), output()));
  } else if (name == "axpy") {
    set_call(shape, work, Axpy(alpha_of<T>(shape, work, count), input(), output()));
  } else if (name == "axpby") {
    set_call(shape, work, Axpby(alpha_of<T>(shape, work, count), input(), 0.5, output()));
  } else if (name == "dot") {
    set_call(shape, work, Dot(input(), input(), result(T{})));
  } else if (name == "nrm2") {
    set_call(shape, work, Nrm2(input(), result(RealOf<T>{})));
  } else if (name == "asum") {
    // Scaled, so that a long sum fits in half.
    const double scale = std::min(1.0, 16384.0 / static_cast<double>(n));
    set_call(shape, work, Asum(input(scale), result(RealOf<T>{})));
  } else if (name == "iamax") {
    set_call(shape, work, Iamax(input(), result(std::int64_t{})));
  } else {
    throw InvalidArgument("there is no routine called " + name);
  }
}

#ifdef GBIO_BENCHMARK_CUDA
void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw DeviceError(cublasGetStatusString(status));
}

Peer cublas_gemv(Stream stream, Op op, MatrixBatch<const float> a, VectorBatch<const float> x,
                 VectorBatch<float> y) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasCreate(&handle));
  check(cublasSetStream(handle, stream));
  return {"cuBLAS", [=] {
            const float alpha = 1;
            const float beta = 0;
            check(cublasSgemvStridedBatched(handle, op == Op::none ? CUBLAS_OP_N : CUBLAS_OP_T,
                                            a.rows(), a.cols(), &alpha, a.data(), a.ld(),
                                            a.stride(), x.data(), 1, x.stride(), &beta, y.data(), 1,
                                            y.stride(), a.batch_count()));
          }};
}
#endif

template <class T>
void set_up_matrices(const Shape& shape, Workload& work) {
  const std::vector<std::int64_t> size = shape.sizes("size", 2);
  const std::int64_t rows = size[0];
  const std::int64_t cols = size[1];
  const std::int64_t count = batch_count(shape, rows * cols * sizeof(T));
  const auto layout = MatrixLayout::packed(rows, cols, Order::column_major, count);
  const auto input = [&](std::int64_t n) {
    return VectorBatch{work.input<T>(n * count), VectorLayout::packed(n, count)};
  };
  work.flop = 2.0 * static_cast<double>(rows * cols * count);

  if (shape.routine() == "ger") {
    const MatrixBatch a{work.output<T>(layout.span(), sum_tolerance<T>(1)), layout};
    set_call(shape, work, Ger(0.5, input(rows), input(cols), a));
    work.bytes = static_cast<double>((2 * rows * cols + rows + cols) * count * sizeof(T));
    return;
  }
  const Op op = shape.word("op", {"n", "t"}) == "n" ? Op::none : Op::transpose;
  const std::int64_t beta = shape.integer("beta", 0);
  const std::int64_t results = op == Op::none ? rows : cols;
  const MatrixBatch a{work.input<T>(layout.span()), layout};
  const VectorBatch<T> x = input(rows + cols - results);
  const VectorBatch y{work.output<T>(results * count, sum_tolerance<T>(x.n() + 1)),
                      VectorLayout::packed(results, count)};
  set_call(shape, work, Gemv(op, 1, a, x, static_cast<double>(beta), y));
  work.bytes = static_cast<double>((rows * cols + rows + cols + (beta != 0 ? results : 0)) * count *
                                   sizeof(T));
#ifdef GBIO_BENCHMARK_CUDA
  if (work.ctx().backend() == Backend::cpu) return;
  const auto as_columns = [](const VectorBatch<T>& v) {
    return MatrixBatch{v.data(),
                       MatrixLayout::packed(v.n(), 1, Order::column_major, v.batch_count())};
  };
  add_cublas_gemm(work, detail::NumberTraits<T>::type, op, Op::none, a, as_columns(x),
                  static_cast<double>(beta), as_columns(y));
  if constexpr (std::is_same_v<T, float>) {
    if (beta == 0) work.peer = cublas_gemv(work.ctx().stream(), op, a, x, y);
  }
#endif
}

template <class T>
void set_up_as(const Shape& shape, Workload& work) {
  const bool has_matrix = shape.routine() == "gemv" || shape.routine() == "ger";
  has_matrix ? set_up_matrices<T>(shape, work) : set_up_vectors<T>(shape, work);
}

void set_up(const Shape& shape, Workload& work) {
  const std::string type = shape.word("type", kTypes);
  if (type == "float") set_up_as<float>(shape, work);
  if (type == "double") set_up_as<double>(shape, work);
  if (type == "half") set_up_as<half>(shape, work);
  if (type == "bfloat16") set_up_as<bfloat16>(shape, work);
  if (type == "complex_float") set_up_as<std::complex<float>>(shape, work);
  if (type == "complex_double") set_up_as<std::complex<double>>(shape, work);
}

std::vector<std::string> standard_shapes() {
  std::vector<std::string> shapes;
  for (const std::string& type : kTypes) {
    for (const char* routine : {"copy", "scal", "axpy", "dot", "nrm2", "asum", "iamax"}) {
      for (const char* size : {"n:4", "n:16", "n:33", "n:150", "n:1000", "n:100000", "batch:1"}) {
        shapes.push_back(routine + ("/type:" + type) + "/" + size);
      }
    }
  }
  for (const std::string routine :
       {"gemv/type:float/op:n", "gemv/type:float/op:t", "ger/type:float"}) {
    for (const char* size : {"8", "16", "32", "61", "128", "512"}) {
      shapes.push_back(routine + "/size:" + size);
    }
  }
  for (const std::string routine : {"axpy", "dot", "nrm2"}) {
    for (const char* layout : {"layout:interleaved", "layout:padded", "offset:1"}) {
      shapes.push_back(routine + "/type:float/" + layout + "/n:150");
    }
  }
  shapes.insert(
      shapes.end(),
      {"axpy/type:float/alpha:per_entry/n:150", "swap/type:float/n:150",
       "axpy/type:half/layout:padded/n:150", "copy/type:half/layout:padded/n:150",
       "nrm2/type:half/layout:interleaved/n:4", "gemv/type:float/op:n/size:1001",
       "gemv/type:float/op:n/size:4096", "gemv/type:double/op:n/size:333",
       "gemv/type:half/op:n/size:256", "gemv/type:half/op:n/size:333", "ger/type:double/size:61",
       "ger/type:complex_float/size:61", "ger/type:half/size:61", "ger/type:half/size:7"});
  return shapes;
}

// With extents up to a million, up to ten million entries, and at most 2^24 elements an operand.
std::string random_shape(std::mt19937_64& random) {
  constexpr std::int64_t kMostElements = 1 << 24, kLongest = 1'000'000;
  const std::vector<std::string> routines{"copy",  "swap", "scal",      "axpy",
                                          "axpby", "dot",  "nrm2",      "asum",
                                          "iamax", "ger",  "gemv/op:n", "gemv/op:t"};
  const std::string& routine = routines[random() % routines.size()];
  const bool has_matrix = routine.starts_with("ge");
  std::int64_t rows = random_size(random, 1, kLongest);
  std::int64_t cols =
      has_matrix ? random_size(random, 1, std::min(kLongest, kMostElements / rows)) : 1;
  const std::int64_t fullest = std::min<std::int64_t>(kMostElements / (rows * cols), 10'000'000);
  std::string shape = detail::concat(routine, "/type:", kTypes[random() % kTypes.size()]);
  shape += detail::concat("/batch:", random_size(random, fullest / 4 + 1, fullest));
  if (has_matrix) {
    if (random() % 2 == 0) std::swap(rows, cols);
    return shape + detail::concat("/size:", rows, 'x', cols);
  }
  if (random() % 3 == 0) shape += random() % 2 == 0 ? "/layout:interleaved" : "/layout:padded";
  if ((routine == "scal" || routine.starts_with("axp")) && random() % 3 == 0)
    shape += "/alpha:per_entry";
  return shape + detail::concat("/n:", rows);
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  return run(argc, argv,
             {"{copy,swap,scal,axpy,axpby,dot,nrm2,asum,iamax}/type:T/n:N/batch:B/"
              "layout:{packed,interleaved,padded}/offset:ELEMENTS/alpha:{host,per_entry}, "
              "gemv/type:T/op:{n,t}/size:MxN/batch:B/beta:{0,1} "
              "or ger/type:T/size:MxN/batch:B; then /as:{call,node}. Without batch or n, the "
              "operands take 1 GiB.",
              standard_shapes(), set_up, random_shape});
}
