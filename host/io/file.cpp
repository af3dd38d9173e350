#include "host/io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "host/io/error.hpp"

namespace gbio::io {

std::unique_ptr<File> File::open_regular(const std::string& path, const std::string& name) {
  // Opening a named pipe only to look at it would end its writer.
  struct stat status {};
  if (path == "-" || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("cannot open " + name, errno);
  return std::make_unique<File>(descriptor, name, status.st_size);
}

std::string temporary_folder() {
  const char* const chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != 0 ? chosen : "/tmp";
}

std::unique_ptr<File> File::temporary() {
  const std::string folder = temporary_folder();
  const std::string name = "a temporary file in " + folder + " (TMPDIR)";
  std::string path = folder + "/gbio-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("cannot create " + name, errno);
  unlink(path.c_str());
  return std::make_unique<File>(descriptor, name, 0);
}

File::File(int descriptor, std::string name, std::int64_t size)
    : descriptor_(descriptor), name_(std::move(name)), size_(size) {}

File::~File() { close(descriptor_); }

void File::read(std::int64_t offset, std::span<char> to) const {
  while (!to.empty()) {
    const ssize_t count = pread(descriptor_, to.data(), to.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno("cannot read " + name_, errno);
    if (count == 0) throw FileError(name_ + " became shorter while it was in use");
    offset += count;
    to = to.subspan(count);
  }
}

void File::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), size_);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno("cannot write " + name_, errno);
    size_ += count;
    bytes.remove_prefix(count);
  }
}

}  // namespace gbio::io
