#include "host/io/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <random>
#include <utility>

#include "host/io/error.hpp"
#include "host/io/paths.hpp"

namespace gbio::io {
namespace {

namespace fs = std::filesystem;

std::array<std::atomic<const char*>, 8> partial_files;

void replace_entry(const char* from, const char* to) {
  for (auto& slot : partial_files) {
    const char* expected = from;
    if (slot.compare_exchange_strong(expected, to)) return;
  }
}

}  // namespace

Output::Output(const std::string& path)
    : name_(path == "-" ? "standard output" : printable(path)), compression_(compression_of(path)) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  // To replace the file behind /dev/stdout would lose what it held before a ">>".
  if (is_standard_output(path)) {
    file_ = stdout;
  } else if (fs::is_regular_file(status)) {
    // Renaming would replace it regardless, and so would anything that root does.
    constexpr fs::perms kWrite =
        fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
    if ((status.permissions() & kWrite) == fs::perms::none || access(path.c_str(), W_OK) != 0) {
      throw FileError("cannot write " + name_ + ": the file is read-only");
    }
    open_partial(path);
    if (file_ != nullptr) {
      fs::permissions(partial_path_, status.permissions(), error);
    } else if (errno == EACCES || errno == EROFS) {
      spool_ = File::temporary();
      file_ = std::fopen(spool_->path().c_str(), "we");
    }
  } else if (status.type() == fs::file_type::not_found && !path.empty()) {
    open_partial(path);
  } else {
    file_ = std::fopen(path.c_str(), "we");
  }
  if (file_ == nullptr) fail(errno);
}

void Output::open_partial(const std::string& path) {
  constexpr std::size_t kLongestStem = 120;  // A name has 255 bytes at most, and often fewer.
  final_path_ = link_target(path);
  std::string stem = fs::path{final_path_}.filename();
  for (std::size_t end = kLongestStem; end < stem.size(); ++end) {
    if ((stem[end] & 0xC0) != 0x80) stem.resize(end);  // Between two characters.
  }
  partial_path_ = fs::path{final_path_}.replace_filename(stem + ".partial-" +
                                                         std::to_string(std::random_device{}()));
  replace_entry(nullptr, partial_path_.c_str());  // First, since a signal may come at any time.
  file_ = std::fopen(partial_path_.c_str(), "wxe");
  if (file_ != nullptr) return;
  replace_entry(partial_path_.c_str(), nullptr);
  partial_path_.clear();
}

Output::~Output() {
  if (file_ != nullptr && file_ != stdout) std::fclose(file_);
  if (partial_path_.empty()) return;
  unlink(partial_path_.c_str());
  replace_entry(partial_path_.c_str(), nullptr);
}

void Output::fail(int code) const {
  if (code == EPIPE && file_ == stdout) throw ClosedPipe("cannot write " + name_ + ": Broken pipe");
  fail_with_errno("cannot write " + name_, code);
}

void Output::write_raw(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_) != 1) fail(errno);
}

void Output::write(std::string_view text) {
  if (compression_ == nullptr) return write_raw(text);
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, compression_->member_bytes - member_.size());
    member_ += piece;
    text.remove_prefix(piece.size());
    if (member_.size() < compression_->member_bytes) return;
    write_raw(compression_->compress(member_));
    member_.clear();
  }
}

void Output::write_fasta(std::string_view header, std::string_view bases) {
  using namespace std::string_view_literals;
  for (const std::string_view piece : {">"sv, header, "\n"sv, bases, "\n"sv}) write(piece);
}

void Output::write_fastq(std::string_view header, std::string_view bases,
                         std::string_view qualities) {
  using namespace std::string_view_literals;
  for (const std::string_view part : {"@"sv, header, "\n"sv, bases, "\n+\n"sv, qualities, "\n"sv})
    write(part);
}

void Output::flush() {
  if (std::fflush(file_) != 0) fail(errno);
}

void Output::close_file() {
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail(errno);
}

void Output::copy_into_place(const File& from) {
  file_ = std::fopen(final_path_.c_str(), "we");
  if (file_ == nullptr) fail(errno);
  std::string block;
  for (std::int64_t done = 0; done < from.size(); done += std::ssize(block)) {
    block.resize(std::min<std::int64_t>(from.size() - done, 1 << 20));
    from.read(done, block);
    write_raw(block);
  }
  close_file();
}

void Output::finish() {
  if (compression_ != nullptr) {
    if (!member_.empty()) write_raw(compression_->compress(member_));
    write_raw(compression_->compress(""));
  }
  flush();
  if (file_ == stdout) return;
  close_file();
  if (spool_) return copy_into_place(*File::open_regular(spool_->path(), spool_->name()));
  if (partial_path_.empty() || std::rename(partial_path_.c_str(), final_path_.c_str()) == 0) return;
  // A file that is mounted by itself, or is another user's in a shared folder, can only be filled.
  if (errno != EBUSY && errno != EPERM) fail(errno);
  copy_into_place(*File::open_regular(partial_path_, name_));
}

void remove_partial_files() noexcept {
  for (const auto& slot : partial_files) {
    if (const char* path = slot.load()) unlink(path);
  }
}

}  // namespace gbio::io
