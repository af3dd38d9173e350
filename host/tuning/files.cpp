#include "host/tuning/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <random>

#include "host/runtime/message.hpp"

namespace gbio::detail {
namespace {

namespace fs = std::filesystem;

// A record's file is <hash>.tuning, and is written as <hash>.tuning.<unique part>.tmp.
constexpr std::size_t kHashDigits = 16;
constexpr std::string_view kRecordSuffix = ".tuning";
constexpr std::string_view kTemporarySuffix = ".tmp";
constexpr std::size_t kMaxTableBytes = std::size_t{64} << 20;

bool starts_like_record(const fs::path& file) {
  const std::string name = file.filename();
  return name.find_first_not_of("0123456789abcdef") == kHashDigits &&
         name.compare(kHashDigits, kRecordSuffix.size(), kRecordSuffix) == 0;
}

bool is_record(const fs::path& file) {
  return starts_like_record(file) && file.stem().native().size() == kHashDigits &&
         file.extension() == kRecordSuffix;
}

bool is_temporary(const fs::path& file) {
  return starts_like_record(file) && file.extension() == kTemporarySuffix;
}

// Sorted, so that every process resolves duplicates alike.
std::vector<fs::path> list(const fs::path& directory, std::error_code& error) {
  std::vector<fs::path> files;
  for (fs::directory_iterator entry{directory, error}; entry != fs::directory_iterator{};
       entry.increment(error)) {
    files.push_back(entry->path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

bool is_absence(const std::error_code& error) {
  return error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
}

void read_file(const fs::path& file, std::size_t max_bytes, ParsedRecords& all) {
  const auto fault = [&](const std::string& why) {
    all.faults.push_back(file.string() + ": " + why);
  };
  std::error_code error;
  // Opening a pipe would block.
  if (!fs::is_regular_file(file, error)) return fault(error ? error.message() : "it is not a file");
  // The size comes from the open file, because a writer may rename another into its place.
  std::ifstream stream{file, std::ios::binary | std::ios::ate};
  const std::streamoff bytes = stream.tellg();
  if (bytes < 0) return fault("it cannot be read");
  if (bytes == 0) return fault("it is empty");
  if (static_cast<std::size_t>(bytes) > max_bytes) {
    return fault(concat("it is larger than ", max_bytes, " bytes"));
  }
  std::string text(bytes, '\0');
  if (!stream.seekg(0).read(text.data(), bytes)) return fault("it cannot be read");
  const ParsedRecords parsed = parse_records(text);
  all.records.insert(all.records.end(), parsed.records.begin(), parsed.records.end());
  for (const std::string& why : parsed.faults) fault(why);
}

std::string unique_part() {
  char host[64] = "";
  gethostname(host, sizeof host - 1);
  std::replace(std::begin(host), std::end(host), '/', '_');
  return concat('.', host, '.', getpid(), '.', std::random_device{}());
}

std::error_code write_new_file(const fs::path& path, const std::string& text) {
  std::FILE* const file = std::fopen(path.c_str(), "wxe");
  if (file == nullptr) return {errno, std::generic_category()};
  const bool written =
      std::fputs(text.c_str(), file) >= 0 && std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  int code = written ? 0 : errno;
  if (std::fclose(file) != 0 && written) code = errno;
  return {code, std::generic_category()};
}

}  // namespace

ParsedRecords read_user_cache(const fs::path& directory) {
  ParsedRecords all;
  std::error_code error;
  for (const fs::path& file : list(directory, error)) {
    if (is_record(file)) read_file(file, kMaxRecordBytes, all);
  }
  if (error && !is_absence(error))
    all.faults.push_back(directory.string() + ": " + error.message());
  return all;
}

ParsedRecords read_tuning_path(const fs::path& file_or_directory) {
  ParsedRecords all;
  std::error_code error;
  if (!fs::is_directory(file_or_directory, error)) {
    read_file(file_or_directory, kMaxTableBytes, all);
    return all;
  }
  for (const fs::path& file : list(file_or_directory, error)) {
    const bool hidden = file.filename().native().starts_with('.');
    if (!hidden && file.extension() == kRecordSuffix) read_file(file, kMaxTableBytes, all);
  }
  if (error) all.faults.push_back(file_or_directory.string() + ": " + error.message());
  return all;
}

void write_to_user_cache(const fs::path& directory, const TuningRecord& record) {
  const std::string line = format_record(record);
  const fs::path file = directory / concat(hash_of(identity_of(record)), kRecordSuffix);
  const fs::path temporary = concat(file.string(), unique_part(), kTemporarySuffix);
  std::error_code error;
  fs::create_directories(directory, error);
  if (!error) error = write_new_file(temporary, line);
  if (!error) fs::rename(temporary, file, error);
  if (!error) return;
  std::remove(temporary.c_str());
  throw Error(concat("cannot save tuning records in ", directory.string(), ": ", error.message()));
}

std::size_t clear_user_cache(const fs::path& directory) {
  std::size_t removed = 0;
  std::error_code error;
  for (const fs::path& file : list(directory, error)) {
    if (!is_record(file) && !is_temporary(file)) continue;
    if (fs::remove(file, error) && is_record(file)) ++removed;
    if (error) break;
  }
  if (!error || is_absence(error)) return removed;
  throw Error(concat("cannot clear tuning records in ", directory.string(), ": ", error.message()));
}

}  // namespace gbio::detail
