// Times transposition of row-major batches, beside cuBLAS's geam where that has the case.
#ifdef GBIO_BENCHMARK_CUDA
#include <cublas_v2.h>
#endif

#include "benchmarks/support/harness.hpp"
#include "gbio/error.hpp"
#include "gbio/transpose.hpp"

namespace gbio::bench {
namespace {

// Without a batch field, the input has at least this many bytes.
constexpr std::int64_t kInputBytes = 1 << 29;

#ifdef GBIO_BENCHMARK_CUDA
void add_geam(Workload& work, MatrixBatch<const float> a, MatrixBatch<float> b) {
  const auto check = [](cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw DeviceError(cublasGetStatusString(status));
  };
  work.peer = {"cuBLAS", [=, stream = work.ctx().stream()] {
                 static cublasHandle_t handle = nullptr;
                 if (handle == nullptr) check(cublasCreate(&handle));
                 check(cublasSetStream(handle, stream));
                 const float one = 1;
                 const float zero = 0;
                 check(cublasSgeam(handle, CUBLAS_OP_T, CUBLAS_OP_N, b.cols(), b.rows(), &one,
                                   a.data(), a.ld(), &zero, b.data(), b.ld(), b.data(), b.ld()));
               }};
}
#else
void add_geam(Workload&, MatrixBatch<const float>, MatrixBatch<float>) {}
#endif

template <class T>
void set_up_as(const Shape& shape, Workload& work) {
  const std::vector<std::int64_t> size = shape.sizes("size", 2);
  const std::int64_t bytes =
      MatrixLayout::packed(size[0], size[1], Order::row_major).span() * sizeof(T);
  const std::int64_t count = shape.integer("batch", std::max<std::int64_t>(kInputBytes / bytes, 1));
  const auto layout_of = [&](std::int64_t rows, std::int64_t cols) {
    const std::int64_t ld = cols + shape.integer("pad", 0);
    return MatrixLayout{rows, cols, ld, Order::row_major, rows * ld, count};
  };
  const MatrixLayout from = layout_of(size[0], size[1]);
  const MatrixLayout to = shape.word("orders", {"same", "mixed"}) == "same"
                              ? layout_of(size[1], size[0])
                              : from.transposed();
  const MatrixBatch<const T> a{work.input<T>(from.span()), from};
  const MatrixBatch<T> b{work.output<T>(to.span()), to};
  work.routine = std::make_unique<Transpose>(a, b);
  work.bytes = 2.0 * bytes * count;
  if constexpr (std::is_same_v<T, float>) {
    if (count == 1 && to.order == from.order) add_geam(work, a, b);
  }
}

const std::vector<std::string> kTypes{"float", "byte", "half", "double", "complex_double"};

void set_up(const Shape& shape, Workload& work) {
  if (shape.routine() != "transpose") return;
  const std::string type = shape.word("type", kTypes);
  if (type == "byte") set_up_as<std::uint8_t>(shape, work);
  if (type == "half") set_up_as<half>(shape, work);
  if (type == "float") set_up_as<float>(shape, work);
  if (type == "double") set_up_as<double>(shape, work);
  if (type == "complex_double") set_up_as<std::complex<double>>(shape, work);
}

std::vector<std::string> standard_shapes() {
  std::vector<std::string> shapes;
  const auto add = [&](const std::string& type, const std::vector<std::string>& sizes) {
    const std::string prefix = "transpose/type:" + type + "/size:";
    for (const std::string& size : sizes) shapes.push_back(prefix + size);
  };
  add("float", {"16384", "8191x8193", "8191x8193/batch:1", "16Mx4", "16Mx4/batch:1", "4x16M",
                "4x16M/batch:1", "1Mx150", "150x1M", "4", "13", "32", "100"});
  add("byte", {"16Mx150", "150x4M", "32768", "24575x24577", "13"});
  add("half", {"16384", "16383x16385", "13"});
  add("double", {"8192", "8191x8193", "13"});
  add("complex_double", {"8192", "13"});
  return shapes;
}

std::string random_shape(std::mt19937_64& random) {
  const std::int64_t first = random_size(random, 2, 1 << 13);
  const std::int64_t second = random_size(random, 2, (1 << 26) / first);
  const auto [rows, cols] = random() % 2 == 0 ? std::pair{first, second} : std::pair{second, first};
  return "transpose/type:" + kTypes[random() % kTypes.size()] + "/size:" + std::to_string(rows) +
         "x" + std::to_string(cols);
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  return run(argc, argv,
             {"transpose/size:ROWSxCOLS[/type:float|byte|half|double|complex_double][/batch:N]"
              "[/pad:P][/orders:same|mixed]\n"
              "Without a batch, as many matrices as fit in 512 MiB. A pad lengthens each ld.",
              standard_shapes(), set_up, random_shape});
}
