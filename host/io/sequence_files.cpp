#include "host/io/sequence_files.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "host/io/paths.hpp"

namespace gbio::io {

InputQueue::InputQueue(std::vector<std::string> paths, std::vector<std::string> names, int threads,
                       std::int64_t bytes_per_thread)
    : paths_(std::move(paths)),
      names_(std::move(names)),
      threads_(threads),
      bytes_per_thread_(bytes_per_thread) {
  names_.resize(paths_.size());
}

Input InputQueue::open_next(int threads) {
  const std::size_t index = opened_++;
  return Input{paths_[index], threads, names_[index]};
}

std::optional<Input> InputQueue::next() {
  // More than these would outrun the one thread that parses.
  constexpr int kMostAhead = 5;
  if (waiting_.empty() && opened_ == paths_.size()) return std::nullopt;
  if (waiting_.empty()) waiting_.push_back(open_next(threads_));
  // A pipe waits for its turn, since its writer may be waiting for an earlier one to be read.
  std::error_code ignored;
  while (opened_ < paths_.size() && std::ssize(waiting_) <= std::min(threads_ - 1, kMostAhead) &&
         paths_[opened_] != "-" && std::filesystem::is_regular_file(paths_[opened_], ignored)) {
    waiting_.emplace_back(open_next(threads_)).read_ahead(bytes_per_thread_);
  }
  Input input = std::move(waiting_.front());
  waiting_.pop_front();
  return input;
}

SequenceFiles::SequenceFiles(const std::vector<std::string>& paths, int threads,
                             std::string reference, std::size_t most_bases)
    : paths_(expand_folders(paths, warnings_)),
      inputs_(paths_, {}, threads),
      reference_(std::move(reference)),
      most_bases_(most_bases) {
  check_pipes(paths_);
}

bool SequenceFiles::next(Record& record) {
  while (!reader_ || !reader_->next(record)) {
    if (reader_) endings_.add(reader_->warning());
    reader_.reset();
    std::optional<Input> input = inputs_.next();
    if (!input) {
      if (const auto text = std::exchange(endings_, {}).text()) warnings_.push_back(*text);
      return false;
    }
    reader_.emplace(std::move(*input), most_bases_, reference_);
  }
  return true;
}

}  // namespace gbio::io
