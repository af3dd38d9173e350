#include "host/io/output.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <random>
#include <utility>

#include "host/io/error.hpp"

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

Output::Output(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  if (path.ends_with(".gz")) {
    throw FileError("cannot write " + path + ": gbio does not compress; pipe its output to bgzip");
  }
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  // To replace the file behind /dev/stdout would lose what it held before a ">>".
  if (path == "-" || fs::equivalent(path, "/dev/stdout", ignored)) {
    file_ = stdout;
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    file_ = std::fopen(path.c_str(), "we");
  } else {
    final_path_ = fs::exists(status) ? fs::canonical(path).string() : path;
    partial_path_ = final_path_ + ".partial-" + std::to_string(std::random_device{}());
    replace_entry(nullptr, partial_path_.c_str());  // First, since a signal may come at any time.
    file_ = std::fopen(partial_path_.c_str(), "wxe");
  }
  if (file_ == nullptr) {
    replace_entry(partial_path_.c_str(), nullptr);
    fail_with_errno("cannot write " + name_, errno);
  }
  if (fs::is_regular_file(status) && !partial_path_.empty()) {
    fs::permissions(partial_path_, status.permissions(), ignored);
  }
}

Output::~Output() {
  if (file_ != nullptr && file_ != stdout) std::fclose(file_);
  if (partial_path_.empty()) return;
  unlink(partial_path_.c_str());
  replace_entry(partial_path_.c_str(), nullptr);
}

void Output::write(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), text.size(), 1, file_) != 1) {
    fail_with_errno("cannot write " + name_, errno);
  }
}

void Output::write_fasta(std::string_view header, std::string_view bases) {
  using namespace std::string_view_literals;
  for (const std::string_view piece : {">"sv, header, "\n"sv, bases, "\n"sv}) write(piece);
}

void Output::flush() {
  if (std::fflush(file_) != 0) fail_with_errno("cannot write " + name_, errno);
}

void Output::finish() {
  flush();
  if (file_ == stdout) return;
  if (std::fclose(std::exchange(file_, nullptr)) != 0 ||
      (!partial_path_.empty() && std::rename(partial_path_.c_str(), final_path_.c_str()) != 0)) {
    fail_with_errno("cannot write " + name_, errno);
  }
}

void remove_partial_files() noexcept {
  for (const auto& slot : partial_files) {
    if (const char* path = slot.load()) unlink(path);
  }
}

}  // namespace gbio::io
