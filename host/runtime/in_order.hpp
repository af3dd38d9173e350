// A stream of batches that several threads work on, whose results are handed on in order.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace gbio::detail {

// Gives workers their turns to read, and holds results until those before them have come.
template <class Result>
class Turns {
 public:
  explicit Turns(int workers) : workers_(workers) {}

  // Waits until the worker may read, and returns the number of the batch. Nothing at the end.
  std::optional<std::int64_t> begin_reading(int worker) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] {
      const bool is_next = read_ < workers_ ? read_ == worker : read_ < collected_ + 2 * workers_;
      return has_ended_ || (!is_reading_ && is_next);
    });
    if (has_ended_) return std::nullopt;
    is_reading_ = true;
    return read_;
  }

  void end_reading(bool has_batch) {
    change([&] {
      is_reading_ = false;
      read_ += has_batch ? 1 : 0;
      has_ended_ = has_ended_ || !has_batch;
    });
  }

  void deliver(std::int64_t batch, Result result) {
    change([&] { done_.emplace(batch, std::move(result)); });
  }

  void fail(const std::exception_ptr& failure) {
    change([&] {
      if (!failure_) failure_ = failure;
      has_ended_ = true;
    });
  }

  // Waits for the next result, or rethrows the first failure. Nothing at the end.
  std::optional<Result> collect() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] {
      return failure_ || done_.contains(collected_) || (has_ended_ && collected_ == read_);
    });
    if (failure_) std::rethrow_exception(failure_);
    if (collected_ == read_) return std::nullopt;
    changed_.notify_all();
    return std::move(done_.extract(collected_++).mapped());
  }

 private:
  void change(const auto& edit) {
    const std::lock_guard lock{mutex_};
    edit();
    changed_.notify_all();
  }

  const std::int64_t workers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t read_ = 0;
  std::int64_t collected_ = 0;
  bool is_reading_ = false;
  bool has_ended_ = false;
  std::map<std::int64_t, Result> done_;
  std::exception_ptr failure_;
};

// Each of `workers` threads, in its turn, gets an optional batch from read(), and then computes
// work(worker, batch). The calling thread gets emit(result) in the order of reading, which is what
// tbb::parallel_pipeline cannot offer. Each worker gets one of the first batches, and reading stays
// within two batches for each worker of what was emitted. The first exception ends it all.
template <class Read, class Work, class Emit>
void run_in_order(int workers, Read&& read, Work&& work, Emit&& emit) {
  if (workers < 1) return;
  Turns<decltype(work(0, std::move(*read())))> turns{workers};
  const auto keep_working = [&](int worker) {
    try {
      while (const auto number = turns.begin_reading(worker)) {
        auto batch = read();
        turns.end_reading(batch.has_value());
        if (batch) turns.deliver(*number, work(worker, std::move(*batch)));
      }
    } catch (...) {
      turns.fail(std::current_exception());
    }
  };
  std::vector<std::jthread> threads;
  try {
    for (int worker = 0; worker < workers; ++worker) threads.emplace_back(keep_working, worker);
    while (auto result = turns.collect()) emit(std::move(*result));
  } catch (...) {
    turns.fail(std::current_exception());
    throw;
  }
}

}  // namespace gbio::detail
