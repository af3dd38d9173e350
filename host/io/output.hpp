// Writing results, so that a failure is never silent and a partial file never looks complete.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace gbio::io {

// Every failure, such as a full disk or a closed pipe, is a FileError that names the file.
class Output {
 public:
  // `path` is a local file, or "-" for standard output. A regular file is written under another
  // name, and appears or is replaced only in `finish`.
  explicit Output(const std::string& path = "-");
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  void write(std::string_view text);
  void write_fasta(std::string_view header, std::string_view bases);
  void flush();
  // Must follow the last write.
  void finish();

 private:
  std::string name_;
  std::string final_path_;
  std::string partial_path_;  // Empty if the bytes go straight to their place.
  std::FILE* file_ = nullptr;
};

// Removes the partial files of all outputs. It is safe in a signal handler.
void remove_partial_files() noexcept;

}  // namespace gbio::io
