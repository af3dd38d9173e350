#include "host/io/input.hpp"

#include <fcntl.h>
#include <htslib/hfile.h>
#include <htslib/hts.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "host/io/decompress.hpp"

namespace gbio::io {
namespace {

// Enough for a few blocks of bgzip on each thread.
std::size_t ahead_chunk_bytes(int threads) { return std::clamp(threads, 2, 16) << 18; }

// Opens the descriptor itself, because htslib would take some paths for URLs.
hFILE* open_local(const std::string& path, const std::string& name) {
  [[maybe_unused]] static const bool silenced = (hts_set_log_level(HTS_LOG_OFF), true);
  const int descriptor = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("cannot open " + name, errno);
  hFILE* const file = hdopen(descriptor, "r");
  if (file != nullptr) return file;
  close(descriptor);
  throw std::bad_alloc{};
}

std::size_t read_raw(hFILE* file, std::span<char> to) {
  const ssize_t count = hread(file, to.data(), to.size());
  if (count < 0) throw ReadError(std::generic_category().message(errno));
  return count;
}

}  // namespace

// Decompresses on a thread of its own into a bounded queue. It is no task for a pool, since it may
// wait for a pipe.
class ReadAhead {
 public:
  ReadAhead(Decompressor& source, std::size_t chunk_bytes, std::size_t bytes)
      : chunk_bytes_(chunk_bytes),
        most_chunks_(std::max<std::size_t>(bytes / chunk_bytes, 3)),
        thread_([this, &source] { produce(source); }) {}

  ~ReadAhead() {
    change([&] { stopped_ = true; });
    thread_.join();
  }

  std::size_t read(std::span<char> to) {
    if (unread_.empty()) {
      std::unique_lock lock{mutex_};
      if (current_.bytes) spare_.push_back(std::move(current_));
      changed_.notify_all();
      changed_.wait(lock, [&] { return !ready_.empty() || ended_; });
      if (ready_.empty() && failure_) std::rethrow_exception(failure_);
      if (ready_.empty()) return 0;
      current_ = std::move(ready_.front());
      ready_.pop_front();
      unread_ = {current_.bytes.get(), current_.size};
    }
    const std::size_t count = unread_.copy(to.data(), to.size());
    unread_.remove_prefix(count);
    return count;
  }

 private:
  struct Chunk {
    std::unique_ptr<char[]> bytes;
    std::size_t size = 0;
  };

  template <class Change>
  void change(const Change& apply) {
    const std::lock_guard lock{mutex_};
    apply();
    changed_.notify_all();
  }

  // An empty chunk, or none if the reader has gone.
  Chunk wait_for_room() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return stopped_ || !spare_.empty() || chunks_ < most_chunks_; });
    if (stopped_) return {};
    if (spare_.empty()) {
      ++chunks_;
      return {std::make_unique_for_overwrite<char[]>(chunk_bytes_)};
    }
    Chunk chunk{std::move(spare_.back().bytes)};
    spare_.pop_back();
    return chunk;
  }

  void produce(Decompressor& source) {
    try {
      for (bool more = true; more;) {
        Chunk chunk = wait_for_room();
        if (!chunk.bytes) break;
        while (more && chunk.size < chunk_bytes_ / 4 * 3) {
          const std::size_t count =
              source.read({chunk.bytes.get() + chunk.size, chunk_bytes_ - chunk.size});
          chunk.size += count;
          more = count > 0;
        }
        if (chunk.size > 0) change([&] { ready_.push_back(std::move(chunk)); });
      }
    } catch (...) {
      change([&] { failure_ = std::current_exception(); });
    }
    change([&] { ended_ = true; });
  }

  std::size_t chunk_bytes_;
  Chunk current_;
  std::string_view unread_;
  std::mutex mutex_;  // Guards what follows.
  std::condition_variable changed_;
  std::deque<Chunk> ready_;
  std::vector<Chunk> spare_;
  std::size_t chunks_ = 0;
  std::size_t most_chunks_;
  std::exception_ptr failure_;
  bool ended_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

struct Input::Stream {
  std::unique_ptr<hFILE, void (*)(hFILE*)> file{nullptr, hclose_abruptly};
  std::unique_ptr<Decompressor> decompressor;
  std::unique_ptr<ReadAhead> ahead;
  bool tried_ahead = false;
  bool is_bam_or_cram = false;
  Ending ending;
  char last_byte = '\n';
};

Input::Input(const std::string& path, int threads, const std::string& name)
    : name_(name.empty() ? display_name(path) : name),
      threads_(threads),
      stream_(std::make_unique<Stream>()) {
  stream_->file.reset(open_local(path, name_));
  hFILE* const file = stream_->file.get();
  char start[8];
  const ssize_t size = hpeek(file, start, sizeof start);
  if (size < 0) fail_with_errno("cannot read " + name_, errno);
  htsFormat format;
  stream_->is_bam_or_cram =
      hts_detect_format(file, &format) == 0 && (format.format == bam || format.format == cram);
  if (stream_->is_bam_or_cram) return;
  stream_->decompressor = Decompressor::open(
      {start, static_cast<std::size_t>(size)},
      [file](std::span<char> to) { return read_raw(file, to); }, threads);
}

Input::Input(const File& file, std::int64_t begin, std::int64_t end)
    : name_(file.name()), range_(&file), offset_(begin), end_(end) {}

Input::~Input() = default;
Input::Input(Input&& other) noexcept = default;
Input& Input::operator=(Input&& other) noexcept = default;

bool Input::compressed() const { return is_bam_or_cram() || (stream_ && stream_->decompressor); }
bool Input::is_bam_or_cram() const { return stream_ && stream_->is_bam_or_cram; }
hFILE* Input::release() { return stream_->file.release(); }
void Input::note_missing_end_block() { stream_->ending.lacks_end_block = true; }

bool Input::is_cut_between_blocks() const {
  return stream_ && stream_->ending.lacks_end_block &&
         (stream_->ending.last_block_is_full || stream_->last_byte != '\n');
}

std::optional<std::string> Input::warning() const {
  if (!stream_) return std::nullopt;
  if (stream_->ending.lacks_end_block) {
    return name_ + " lacks the end-of-file block of bgzip; some programs write none, but check " +
           "that the file is not truncated";
  }
  if (stream_->ending.ignored_bytes == 0) return std::nullopt;
  return name_ + " has " + std::to_string(stream_->ending.ignored_bytes) +
         " bytes after its compressed data, which are ignored; check that they are no record";
}

void Input::read_ahead(std::size_t bytes) {
  if (!stream_ || !stream_->decompressor || std::exchange(stream_->tried_ahead, true)) return;
  try {
    stream_->ahead =
        std::make_unique<ReadAhead>(*stream_->decompressor, ahead_chunk_bytes(threads_), bytes);
  } catch (const std::system_error&) {
    return;  // The system refuses another thread, so `read` does the work.
  }
}

std::size_t Input::read(char* to, std::size_t size) {
  std::size_t count = 0;
  if (range_ != nullptr) {
    count = std::min<std::size_t>(size, end_ - offset_);
    range_->read(offset_, {to, count});
  } else if (stream_->is_bam_or_cram) {
    throw ReadError("the file is BAM or CRAM");
  } else if (!stream_->decompressor) {
    count = read_raw(stream_->file.get(), {to, size});
  } else {
    constexpr std::int64_t kWorthAThread = 1 << 20;
    // gzip on many threads gives its text in bursts of a megabyte from each.
    if (threads_ > 1 && offset_ >= kWorthAThread) read_ahead(std::min(threads_, 32) << 21);
    Stream& stream = *stream_;
    count = stream.ahead ? stream.ahead->read({to, size}) : stream.decompressor->read({to, size});
    if (count > 0) stream.last_byte = to[count - 1];
    if (count == 0) stream.ending = stream.decompressor->ending();
  }
  offset_ += static_cast<std::int64_t>(count);
  return count;
}

std::optional<std::string> InputWarnings::text() const {
  if (tally_.count == 0) return std::nullopt;
  if (tally_.count == 1) return tally_.first;
  return tally_.first + " (" + std::to_string(tally_.count) + " files end oddly, in all)";
}

}  // namespace gbio::io
