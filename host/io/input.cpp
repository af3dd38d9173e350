#include "host/io/input.hpp"

#include <fcntl.h>
#include <htslib/bgzf.h>
#include <htslib/hfile.h>
#include <htslib/hts.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "host/io/error.hpp"

namespace gbio::io {
namespace {

constexpr const char* kDamaged = "the compressed data is truncated or damaged";

// Opens the descriptor itself, because htslib would take some paths for URLs.
BGZF* open_local(const std::string& path, const std::string& name) {
  [[maybe_unused]] static const bool silenced = (hts_set_log_level(HTS_LOG_OFF), true);
  const int descriptor = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("cannot open " + name, errno);
  BGZF* file = bgzf_dopen(descriptor, "r");
  if (file == nullptr) fail_with_errno("cannot read " + name, errno);
  return file;
}

}  // namespace

Input::Input(const std::string& path, int threads, const std::string& name)
    : name_(name.empty() ? display_name(path) : name),
      file_(open_local(path, name_), bgzf_close),
      threads_to_start_(threads) {}

Input::Input(const File& file, std::int64_t begin, std::int64_t end)
    : name_(file.name()), file_(nullptr, bgzf_close), range_(&file), offset_(begin), end_(end) {}

bool Input::compressed() const { return file_ && bgzf_compression(file_.get()) != no_compression; }

bool Input::is_bam() const {
  if (!compressed()) return false;
  if (bgzf_peek(file_.get()) < -1) throw ReadError(kDamaged);
  const auto* const block = static_cast<const char*>(file_->uncompressed_block);
  return std::string_view(block, file_->block_length).starts_with("BAM\1");
}

void Input::start_threads() {
  constexpr int kBlocksPerJob = 256;
  const int threads = std::exchange(threads_to_start_, 1);
  if (threads > 1 && bgzf_compression(file_.get()) == bgzf &&
      bgzf_mt(file_.get(), threads, kBlocksPerJob) != 0) {
    throw FileError("cannot start threads to decompress " + name_);
  }
}

void Input::check_end() const {
  if (bgzf_compression(file_.get()) == bgzf && file_->no_eof_block) {
    throw ReadError("the bgzip data is truncated: its end-of-file marker is missing");
  }
}

std::size_t Input::read(char* to, std::size_t size) {
  const std::size_t count = read_some(to, size);
  offset_ += count;
  return count;
}

std::size_t Input::read_some(char* to, std::size_t size) {
  if (range_ != nullptr) {
    const std::size_t count = std::min<std::size_t>(size, end_ - offset_);
    range_->read(offset_, {to, count});
    return count;
  }
  if (!compressed()) {
    const ssize_t count = bgzf_raw_read(file_.get(), to, size);
    if (count < 0) throw ReadError(std::generic_category().message(errno));
    return count;
  }
  start_threads();
  // A failed read loses what it had decoded, so small reads keep a message close to the damage.
  const ssize_t count = bgzf_read(file_.get(), to, std::min<std::size_t>(size, BGZF_BLOCK_SIZE));
  if (count < 0) throw ReadError(kDamaged);
  if (count == 0) check_end();
  return count;
}

}  // namespace gbio::io
