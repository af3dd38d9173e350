#include "host/tuning/record.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

#include "host/runtime/message.hpp"

namespace gbio::detail {
namespace {

constexpr std::string_view kFormat = "gbio-tuning-1";
constexpr std::string_view kAnyFormat = "gbio-tuning-";
constexpr std::size_t kFields = 9;

// Removes and returns what precedes the next `separator`, or all that is left.
std::string_view take(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  return line;
}

template <class Integer>
Integer parse_integer(std::string_view text, const char* name, Integer lowest) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < lowest) {
    throw InvalidArgument(concat(name, " is not a number in range"));
  }
  return value;
}

Params parse_params(std::string_view text) {
  Params params;
  while (!text.empty()) {
    std::string_view entry = take(text, ' ');
    const std::string_view name = take(entry, '=');
    params.set(name, parse_integer(entry, "a parameter", std::numeric_limits<std::int64_t>::min()));
  }
  return params;
}

// Throws InvalidArgument with what is wrong, and never quotes the line, which may be anything.
TuningRecord parse_record(std::string_view line) {
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; };
  if (line.size() >= kMaxRecordBytes) throw InvalidArgument("it is too long for a record");
  if (std::any_of(line.begin(), line.end(), is_control)) throw InvalidArgument("it is not text");
  if (!line.starts_with(kAnyFormat)) throw InvalidArgument("it is not a tuning record");
  std::string_view rest = line;
  const std::string_view format = take(rest, '\t');
  if (format.substr(0, format.find(' ')) != kFormat)
    throw InvalidArgument("its format is newer than this gbio");
  if (format != kFormat || std::count(line.begin(), line.end(), '\t') + 1 != kFields) {
    throw InvalidArgument(concat("it does not have ", kFields, " fields with tabs between them"));
  }
  const std::size_t last_tab = line.rfind('\t');
  if (line.substr(last_tab + 1) != hash_of(line.substr(0, last_tab))) {
    throw InvalidArgument("the checksum is wrong");
  }
  TuningRecord record;
  record.device = take(rest, '\t');
  record.compute_capability = parse_integer(take(rest, '\t'), "the compute capability", 1);
  record.multiprocessors = parse_integer(take(rest, '\t'), "the multiprocessor count", 1);
  record.driver_version = parse_integer(take(rest, '\t'), "the driver version", 0);
  record.key = take(rest, '\t');
  record.params = parse_params(take(rest, '\t'));
  const auto nanoseconds = parse_integer<std::int64_t>(take(rest, '\t'), "the time", 1);
  record.seconds = static_cast<double>(nanoseconds) * 1e-9;
  return record;
}

}  // namespace

std::string hash_of(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001B3;
  std::string digits(16, '0');
  for (auto digit = digits.rbegin(); hash != 0; hash /= 16)
    *digit++ = "0123456789abcdef"[hash % 16];
  return digits;
}

std::string identity_of(const TuningRecord& record) {
  // With the format, so that no version of gbio overwrites the files of another.
  return std::string{kFormat} + '\t' + record.device + '\t' +
         std::to_string(record.compute_capability) + '\t' + std::to_string(record.multiprocessors) +
         '\t' + record.key;
}

std::string format_record(const TuningRecord& record) {
  const auto nanoseconds = std::llround(std::clamp(record.seconds * 1e9, 1.0, 1e18));
  std::string line = concat(kFormat, '\t', record.device, '\t', record.compute_capability, '\t',
                            record.multiprocessors, '\t', record.driver_version, '\t', record.key,
                            '\t', record.params.text(), '\t', nanoseconds);
  line += '\t' + hash_of(line);
  try {
    if (parse_record(line).params != record.params) throw InvalidArgument("a name is ambiguous");
  } catch (const InvalidArgument& fault) {
    refuse("tune", "no record can hold the key {", record.key, "} with the parameters {",
           record.params.text(), "}: ", fault.what());
  }
  return line + '\n';
}

ParsedRecords parse_records(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  ParsedRecords parsed;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    // On any line, since exports may be joined with cat.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (line.empty() || line.front() == '#') continue;
    try {
      parsed.records.push_back(parse_record(line));
    } catch (const InvalidArgument& fault) {
      parsed.faults.push_back(concat("line ", number, ": ", fault.what()));
      // Whatever this is, it is not a table, and each further fault would cost an exception.
      if (parsed.faults.size() > parsed.records.size() + 1000) break;
    }
  }
  return parsed;
}

}  // namespace gbio::detail
