#include "host/io/paths.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <unordered_map>
#include <utility>

#include "host/io/compress.hpp"
#include "host/io/error.hpp"

namespace gbio::io {
namespace {

namespace fs = std::filesystem;

// The same text for every name of a file of the given `type`, or nothing. "-" stands for `stream`.
std::optional<std::string> identity(const std::string& path, int stream, mode_t type = S_IFREG) {
  struct stat status {};
  const int failed = path == "-" ? fstat(stream, &status) : stat(path.c_str(), &status);
  if (failed != 0 || (status.st_mode & S_IFMT) != type) return std::nullopt;
  return std::to_string(status.st_dev) + ':' + std::to_string(status.st_ino);
}

// Likewise for a file that may not exist yet.
std::optional<std::string> output_identity(const std::string& path) {
  std::error_code ignored;
  if (path == "-" || fs::exists(path, ignored)) return identity(path, STDOUT_FILENO);
  const fs::path target = fs::absolute(link_target(path), ignored);
  const auto folder = identity(target.parent_path(), STDOUT_FILENO, S_IFDIR);
  return folder ? std::optional{*folder + '/' + target.filename().string()} : std::nullopt;
}

bool has_sequence_suffix(const std::string& path) {
  constexpr std::string_view kSuffixes[] = {".fa", ".fasta", ".fna", ".faa", ".fas",
                                            ".fq", ".fastq", ".bam", ".cram"};
  return std::ranges::count(kSuffixes, format_suffix(path)) > 0;
}

}  // namespace

std::string format_suffix(const std::string& path) {
  std::string name = fs::path{path}.filename();
  for (char& letter : name) letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
  return fs::path{uncompressed_name(name)}.extension();
}

std::vector<std::string> expand_folders(const std::vector<std::string>& paths,
                                        std::vector<std::string>& warnings) {
  std::vector<std::string> files;
  Tally inner_folders;
  for (const std::string& path : paths) {
    std::error_code error;
    if (path == "-" || !fs::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    const auto first = std::ssize(files);
    for (fs::directory_iterator entry{path, error}, end; entry != end; entry.increment(error)) {
      if (entry->path().filename().string().starts_with('.')) continue;
      std::error_code ignored;
      if (entry->is_directory(ignored)) {
        inner_folders.add(entry->path().string());
      } else if (has_sequence_suffix(entry->path())) {
        files.push_back(entry->path());
      }
    }
    if (error) fail_with_errno("cannot list " + display_name(path), error.value());
    if (std::ssize(files) == first) {
      throw FileError("the folder " + display_name(path) +
                      " has no file named as FASTA, FASTQ, BAM or CRAM; folders within it are not "
                      "searched");
    }
    std::sort(files.begin() + first, files.end());
  }
  if (inner_folders.count > 0) {
    warnings.push_back("folders within a folder are not searched (" +
                       std::to_string(inner_folders.count) + " in all, such as " +
                       display_name(inner_folders.first) + "); name those that you need");
  }
  return files;
}

void check_pipes(const std::vector<std::string>& inputs) {
  std::unordered_map<std::string, int> uses;
  for (const std::string& path : inputs) {
    auto pipe = identity(path, STDIN_FILENO, S_IFIFO);
    if (!pipe && path == "-") pipe = path;
    if (pipe && ++uses[*pipe] > 1) {
      throw FileError(display_name(path) + " is named twice, but can be read only once");
    }
  }
}

void check_outputs(const std::vector<std::string>& inputs,
                   const std::vector<std::string>& outputs) {
  std::unordered_map<std::string, std::string> roles;
  for (const std::string& path : inputs) {
    const auto file = identity(path, STDIN_FILENO);
    if (file) roles.emplace(*file, path == "-" ? "standard input" : "the input " + printable(path));
  }
  bool has_standard_output = false;
  for (const std::string& path : outputs) {
    // Outputs that share the stream follow each other in it.
    if (path.empty() || (is_standard_output(path) && std::exchange(has_standard_output, true))) {
      continue;
    }
    const auto file = output_identity(path);
    if (!file) continue;
    const auto [role, is_new] = roles.emplace(*file, "another output");
    if (is_new) continue;
    throw FileError("cannot write " + (path == "-" ? "standard output" : printable(path)) +
                    ": it is also " + role->second + ", which would be lost");
  }
}

bool is_same_file(const std::string& a, const std::string& b) {
  const auto file = identity(a, STDIN_FILENO);
  return file && file == identity(b, STDIN_FILENO);
}

bool is_standard_output(const std::string& path) {
  std::error_code ignored;
  return path == "-" || fs::equivalent(path, "/dev/stdout", ignored) || path == "/dev/stdout";
}

std::string link_target(const std::string& path) {
  constexpr int kMostLinks = 40;  // Then it is a loop, which opening it reports.
  fs::path target = path;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && fs::is_symlink(target, ignored); ++links) {
    target = target.parent_path() / fs::read_symlink(target, ignored);
  }
  return target;
}

}  // namespace gbio::io
