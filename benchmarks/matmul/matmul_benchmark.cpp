// gemm, syrk and trsm on strided batches, beside cuBLAS.
#include <bit>

#include "benchmarks/matmul/cases.hpp"
#include "benchmarks/support/harness.hpp"
#include "host/runtime/message.hpp"

namespace gbio::bench {
namespace {

using detail::concat;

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
  add("trsm", {"float", "double"},
      {"8", "16", "32", "64", "256", "1024/batch:1", "4096/batch:1", "8192x1/batch:1"});
  for (const char* routine : {"gram", "syrk"}) {
    for (const int batch : {1, 16}) {
      for (const int n : {8, 9, 16, 32, 64}) {
        shapes.push_back(concat(routine, "/type:double/op:t/size:", n, "x1000000/batch:", batch));
      }
    }
  }
  // The contractions of a gradient on spectral elements, by the points along an edge.
  for (int n = 6; n <= 13; ++n) {
    const int elements = 16'000'000 / (n * n * n);
    const auto form = [&](const char* name, const auto&... rest) {
      shapes.push_back(concat("gemm/spectral:", name, "/points:", n,
                              "/type:double/order:column/size:", rest...));
    };
    form("flat", n, 'x', n * n * elements, 'x', n, "/batch:1");
    form("r", n, 'x', n * n, 'x', n, "/broadcast:a/batch:", elements);
    form("s", n, "/ops:nt/broadcast:b/batch:", n * elements);
    form("t", n * n, 'x', n, 'x', n, "/ops:nt/broadcast:b/batch:", elements);
  }
  return shapes;
}

// own_gemm has gemm's keys, and would replace the records that choose cuBLAS.
std::vector<std::string> tuning_shapes() {
  std::vector<std::string> shapes = standard_shapes();
  std::erase_if(shapes, [](const std::string& shape) { return shape.starts_with("own_gemm"); });
  // A record serves all sizes down to half of its own, and is kept only if it loses on no shape
  // that is tuned. So each cube gets a small companion with its key: its batch and its alignment.
  for (const auto& [type, bytes] : {std::pair{"float", 4}, {"double", 8}, {"half", 2}}) {
    for (const int side : {20, 24, 32, 48, 61, 64, 96, 128}) {
      const int least = static_cast<int>(std::bit_ceil(static_cast<unsigned>(side))) / 2 + 1;
      const int aligned = least + (side - least) % 8;
      shapes.push_back(concat("gemm/type:", type, "/size:", least, 'x', aligned, 'x', aligned,
                              "/batch:", (1 << 30) / (3 * side * side * bytes) + 1));
    }
  }
  return shapes;
}

}  // namespace
}  // namespace gbio::bench

int main(int argc, char** argv) {
  using namespace gbio::bench;
  return run(argc, argv, {kShapeHelp, standard_shapes(), set_up, random_shape, tuning_shapes()});
}
