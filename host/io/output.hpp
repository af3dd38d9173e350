// Writing results, so that a failure is never silent and a partial file never looks complete.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "host/io/compress.hpp"
#include "host/io/file.hpp"

namespace gbio::io {

// Every failure, such as a full disk, is a FileError that names the file.
class Output {
 public:
  // `path` is a local file, or "-" for standard output. Its suffix chooses any compression. A
  // regular file is written under another name, and appears or is replaced only in `finish`. One
  // that is read-only is refused.
  explicit Output(const std::string& path = "-");
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  void write(std::string_view text);
  void write_fasta(std::string_view header, std::string_view bases);
  void write_fastq(std::string_view header, std::string_view bases, std::string_view qualities);
  void flush();
  // Must follow the last write.
  void finish();

 private:
  void open_partial(const std::string& path);
  void write_raw(std::string_view bytes);
  void close_file();
  void copy_into_place(const File& from);
  [[noreturn]] void fail(int code) const;

  std::string name_;
  std::string final_path_;
  std::string partial_path_;     // Empty if the bytes go straight to their place,
  std::unique_ptr<File> spool_;  // or wait here because its folder takes no new file.
  std::FILE* file_ = nullptr;
  const Compression* compression_;
  std::string member_;  // Not yet compressed.
};

// Removes the partial files of all outputs. It is safe in a signal handler.
void remove_partial_files() noexcept;

}  // namespace gbio::io
