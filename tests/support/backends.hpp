// Runs one test body on every back end.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string>

#include "gbio/context.hpp"
#include "gbio/error.hpp"

namespace gbio::test {

// Whether this program's GPU is the warp emulator, which calls for small inputs.
bool is_emulated();

// Skips the running test for lack of a GPU, or fails it if GBIO_REQUIRE_GPU is 1.
void skip_without_gpu(const std::string& reason);

// The path of `name` below GBIO_TEST_DATA. If it is absent, returns nothing and skips the running
// test, or fails it where CI is set; the caller then returns.
std::optional<std::filesystem::path> find_data(const std::string& name);

// Derive a suite from this, and instantiate it with one of the macros below.
class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;
  const Context& ctx() const { return *context_; }
  bool on_gpu() const { return GetParam() == Backend::gpu; }

 private:
  std::optional<Context> context_;
};

std::string backend_name(const testing::TestParamInfo<Backend>& info);

// The message of the exception that `call` must throw.
template <class Exception = InvalidArgument, class Call>
std::string message_of(const Call& call) {
  try {
    call();
  } catch (const Exception& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

}  // namespace gbio::test

#define GBIO_TEST_ON_ALL_BACKENDS(Suite)                                                     \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(gbio::Backend::cpu, gbio::Backend::gpu), \
                           gbio::test::backend_name)

#define GBIO_TEST_ON_GPU(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(gbio::Backend::gpu), gbio::test::backend_name)
