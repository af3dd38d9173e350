// A regular file that any thread can read at any offset.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace gbio::io {

// TMPDIR, or its default.
std::string temporary_folder();

// Every failure is a FileError that names the file.
class File {
 public:
  // Null if `path` is "-" or not a regular file. Messages call it `name`.
  static std::unique_ptr<File> open_regular(const std::string& path, const std::string& name);
  // An empty file in TMPDIR without a name there, so that it goes however the process ends.
  static std::unique_ptr<File> temporary();

  File(int descriptor, std::string name, std::int64_t size);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  // Fills all of `to`.
  void read(std::int64_t offset, std::span<char> to) const;
  void append(std::string_view bytes);

  std::int64_t size() const { return size_; }
  const std::string& name() const { return name_; }
  // A path by which this process can open the file again.
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
  std::string name_;
  std::int64_t size_;
};

}  // namespace gbio::io
