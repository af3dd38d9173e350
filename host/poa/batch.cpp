#include <atomic>
#include <deque>
#include <future>

#include "gbio/poa.hpp"
#include "host/poa/validate.hpp"
#include "host/runtime/message.hpp"

namespace gbio {
namespace {

using detail::refuse;

constexpr std::size_t kLeastBudget = std::size_t{1} << 20;

// The bytes of a window's own copy.
std::size_t bytes_of(const PoaWindow& window) {
  std::size_t bytes = sizeof(PoaWindow) + sizeof(PoaResult);
  for (const PoaSequence& sequence : window) {
    bytes += sizeof sequence + sequence.bases.size() + sequence.qualities.size() +
             sequence.weights.size() * sizeof(std::uint32_t);
  }
  return bytes;
}

}  // namespace

struct PoaBatch::State {
  Context ctx;
  std::size_t budget;
  PoaOptions options;
  std::uint64_t id;

  std::size_t bytes = 0;
  std::deque<std::string> texts = {};
  std::deque<std::vector<std::uint32_t>> weights = {};
  std::vector<PoaWindow> windows = {};
  // Last, so that its destructor waits for the work before anything else is freed.
  std::shared_future<std::vector<PoaResult>> results = {};
};

PoaBatch::PoaBatch(const Device& device, std::size_t memory_budget, const PoaOptions& options) {
  if (memory_budget < kLeastBudget) {
    refuse("PoaBatch", "memory_budget is ", memory_budget, ", below ", kLeastBudget);
  }
  detail::poa::validate_options("PoaBatch", options);
  if (!options.min_coverages.empty()) {
    refuse("PoaBatch", "min_coverages is set, but the windows are not known yet");
  }
  static std::atomic<std::uint64_t> next_id = 0;
  state_ = std::make_unique<State>(State{Context{device}, memory_budget, options, next_id++});
}

PoaBatch::~PoaBatch() = default;
PoaBatch::PoaBatch(PoaBatch&& other) noexcept = default;
PoaBatch& PoaBatch::operator=(PoaBatch&& other) noexcept = default;

std::uint64_t PoaBatch::id() const { return state_->id; }
bool PoaBatch::has_windows() const { return !state_->windows.empty(); }
std::int64_t PoaBatch::size() const { return std::ssize(state_->windows); }

bool PoaBatch::add_window(const PoaWindow& window) {
  constexpr std::string_view kRoutine = "PoaBatch::add_window";
  State& state = *state_;
  if (state.results.valid()) refuse(kRoutine, "generate has been called; reset the batch first");
  detail::poa::validate_window(kRoutine, window, size(), state.options);
  // The rest of the budget is for graphs and matrices, which are far larger than their sequences.
  const std::size_t bytes = state.bytes + bytes_of(window);
  if (has_windows() && bytes > state.budget / 16) return false;

  PoaWindow copy = window;
  for (PoaSequence& sequence : copy) {
    sequence.bases = state.texts.emplace_back(sequence.bases);
    sequence.qualities = state.texts.emplace_back(sequence.qualities);
    if (sequence.weights.empty()) continue;
    sequence.weights = state.weights.emplace_back(sequence.weights.begin(), sequence.weights.end());
  }
  state.windows.push_back(std::move(copy));
  state.bytes = bytes;
  return true;
}

void PoaBatch::generate() {
  if (state_->results.valid()) return;
  state_->results = std::async(std::launch::async, [&state = *state_] {
    return poa_consensus(state.ctx, state.windows, state.options, state.budget);
  });
}

const std::vector<PoaResult>& PoaBatch::results() {
  if (!state_->results.valid()) refuse("PoaBatch::results", "generate has not been called");
  return state_->results.get();
}

void PoaBatch::reset() {
  State& state = *state_;
  if (state.results.valid()) state.results.wait();
  state.results = {};
  state.windows.clear();
  state.texts.clear();
  state.weights.clear();
  state.bytes = 0;
}

}  // namespace gbio
