#include "tests/support/backends.hpp"

#include <cstdlib>

namespace gbio::test {
namespace {

std::string environment(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

void skip_or_fail(bool required, const std::string& reason) {
  if (required) FAIL() << reason;
  GTEST_SKIP() << reason;
}

}  // namespace

bool is_emulated() { return gpu_count() > 0 && describe(Device::gpu()).name == "warp emulator"; }

void skip_without_gpu(const std::string& reason) {
  skip_or_fail(environment("GBIO_REQUIRE_GPU") == "1", "no GPU: " + reason);
}

std::optional<std::filesystem::path> find_data(const std::string& name) {
  auto path = std::filesystem::path{environment("GBIO_TEST_DATA", GBIO_DEFAULT_TEST_DATA)} / name;
  if (std::filesystem::exists(path)) return path;
  skip_or_fail(!environment("CI").empty(), path.string() + " is absent; set GBIO_TEST_DATA");
  return std::nullopt;
}

void BackendTest::SetUp() {
  if (const auto reason = why_no_gpu(); reason && on_gpu()) return skip_without_gpu(*reason);
  context_.emplace(on_gpu() ? Device::gpu() : Device::cpu());
}

std::string backend_name(const testing::TestParamInfo<Backend>& info) {
  return info.param == Backend::gpu ? "gpu" : "cpu";
}

}  // namespace gbio::test
