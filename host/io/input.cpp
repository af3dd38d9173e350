#include "host/io/input.hpp"

#include <fcntl.h>
#include <htslib/bgzf.h>
#include <htslib/hfile.h>
#include <htslib/hts.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "host/io/error.hpp"

namespace gbio::io {
namespace {

// Opens the descriptor itself, because htslib would take some paths for URLs.
BGZF* open_local(const std::string& path, const std::string& name) {
  [[maybe_unused]] static const bool silenced = (hts_set_log_level(HTS_LOG_OFF), true);
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("cannot open " + name, errno);
  BGZF* file = bgzf_dopen(descriptor, "r");
  if (file == nullptr) fail_with_errno("cannot read " + name, errno);
  return file;
}

}  // namespace

Input::Input(const std::string& path, int threads, const std::string& name)
    : name_(name.empty() ? display_name(path) : name), file_(open_local(path, name_), bgzf_close) {
  constexpr int kBlocksPerJob = 256;
  if (threads > 1 && bgzf_compression(file_.get()) == bgzf &&
      bgzf_mt(file_.get(), threads, kBlocksPerJob) != 0) {
    throw FileError("cannot start threads to decompress " + name_);
  }
}

bool Input::compressed() const { return bgzf_compression(file_.get()) != no_compression; }

std::size_t Input::read(char* to, std::size_t size) {
  if (!compressed()) {
    const ssize_t count = bgzf_raw_read(file_.get(), to, size);
    if (count < 0) throw ReadError(std::generic_category().message(errno));
    return count;
  }
  // A failed read loses what it had decoded, so small reads keep a message close to the damage.
  const ssize_t count = bgzf_read(file_.get(), to, std::min<std::size_t>(size, BGZF_BLOCK_SIZE));
  if (count < 0) throw ReadError("the compressed data is truncated or damaged");
  if (count == 0 && bgzf_compression(file_.get()) == bgzf && file_->no_eof_block) {
    throw ReadError("the bgzip data is truncated: its end-of-file marker is missing");
  }
  return count;
}

}  // namespace gbio::io
