// Frees what gbio keeps for the life of a process, so that every leak that memcheck finds is one.
#include <gtest/gtest.h>

#include "host/matmul/toolkit.hpp"

namespace {

class LeaveNothing final : public testing::Environment {
  void TearDown() override { gbio::detail::level3::destroy_cublas_handles(); }
};

const auto* const kLeaveNothing = testing::AddGlobalTestEnvironment(new LeaveNothing);

}  // namespace
