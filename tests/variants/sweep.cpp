#include "tests/variants/sweep.hpp"

#include <cstring>
#include <set>

#include "kernels/matmul/early_launch.hpp"

namespace gbio::test {
namespace {

// Of a routine with more variants than this, only those count that differ in kernel or block size.
constexpr std::size_t kMostVariants = 12;

// Null for a call of another library.
const Plan::Launch* launch_of(const Plan::Step& step) {
  if (const auto* launch = std::get_if<Plan::Launch>(&step)) return launch;
  const auto* early = std::get<Plan::Enqueue>(step).target<detail::level3::EarlyLaunch>();
  return early != nullptr ? &early->launch : nullptr;
}

// Whether this is the first time for some kernel of the plan. One that only calls cuBLAS has none.
bool is_new(const Routine& routine, const Params& params, const DeviceInfo& device) {
  const bool has_many = routine.variants(device).size() > kMostVariants;
  static std::set<std::pair<const void*, std::string>> seen;
  Plan plan{device};
  routine.plan(params, plan);
  bool any = false;
  for (const Plan::Step& step : plan.steps()) {
    const auto* launch = launch_of(step);
    if (launch != nullptr && !launch->empty()) {
      const std::string way = has_many ? std::to_string(launch->shape.block.x) : params.text();
      any |= seen.emplace(launch->function, way).second;
    }
  }
  return any;
}

}  // namespace

void* Operands::add_bytes(const void* values, std::size_t bytes, std::size_t skew) {
  std::vector<char>& kept = values_.emplace_back(skew + bytes);
  std::memcpy(kept.data() + skew, values, bytes);
  return buffers_.emplace_back(ctx_, std::ssize(kept)).data() + skew;
}

void Operands::reset() {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    ctx_.copy_bytes(buffers_[i].data(), values_[i].data(), values_[i].size());
  }
}

std::vector<std::vector<char>> Operands::arrays() const {
  std::vector<std::vector<char>> all;
  all.reserve(buffers_.size());
  for (const Buffer<char>& buffer : buffers_) all.push_back(buffer.to_host());
  for (const auto& [array, element_bytes, begin, end] : paddings_) {
    for (std::size_t at = 0; at < all[array].size(); at += element_bytes) {
      std::memset(all[array].data() + at + begin, 0, end - begin);
    }
  }
  return all;
}

void Variants::sweep(const MakeRoutine& make, const std::vector<Params>& further,
                     const Agree& agree) const {
  const Context cpu{Device::cpu(1)};
  Operands on_cpu{cpu};
  const auto reference = make(on_cpu);
  on_cpu.reset();
  reference->run(cpu);
  const auto expected = on_cpu.arrays();

  Operands operands{ctx()};
  const auto routine = make(operands);
  std::vector<Params> all = routine->variants(ctx().info());
  all.insert(all.end(), further.begin(), further.end());
  bool has_run = false;
  for (const Params& params : all) {
    if (routine->why_unusable(params, ctx().info())) continue;
    if (!is_new(*routine, params, ctx().info()) && (has_run || &params != &all.back())) continue;
    has_run = true;
    // Scratch memory that is fresh, and no larger than needed, shows what is read of it.
    ctx().release_memory();
    operands.reset();
    routine->run(ctx(), params);
    const auto arrays = operands.arrays();
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      EXPECT_TRUE(agree ? agree(i, arrays[i], expected.at(i)) : arrays[i] == expected.at(i))
          << "array " << i << " of " << routine->classify().text() << ", " << params.text();
    }
  }
  EXPECT_TRUE(has_run) << "no variant of " << routine->classify().text() << " is usable";
}

GBIO_TEST_ON_GPU(Variants);

}  // namespace gbio::test
