#include "host/cli/terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iomanip>
#include <utility>

#include "host/io/error.hpp"
#include "host/io/paths.hpp"

namespace gbio::cli {

void declare_scores(Command command, PoaScores& scores) {
  command.option("-m,--match", &scores.match, "Score of a match").range(-128, 127);
  command.option("-x,--mismatch", &scores.mismatch, "Score of a mismatch").range(-128, 127);
  command.option("-g,--gap", &scores.gap, "Score of each base of a gap").range(-128, 0);
}

void warn_of_scores(int match, int mismatch) {
  if (mismatch <= 0 && mismatch < match) return;
  warn(detail::concat("a mismatch scores ", mismatch, " and a match ", match,
                      ", which rewards errors; a mismatch should score below 0 and below a match"));
}

Progress::Progress() : enabled_(isatty(STDERR_FILENO) != 0) {}

void Progress::show(const std::string& text) {
  const Clock::time_point now = Clock::now();
  if (!enabled_ || (visible_ && now - drawn_ < std::chrono::milliseconds{100})) return;
  std::fprintf(stderr, "\r%s\x1B[K", text.c_str());
  drawn_ = now;
  visible_ = true;
}

void Progress::clear() {
  if (std::exchange(visible_, false)) std::fputs("\r\x1B[K", stderr);
}

double Progress::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

std::string grouped(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > (number < 0 ? 1 : 0); at -= 3)
    digits.insert(at, 1, ',');
  return digits;
}

std::string counted(std::int64_t number, const std::string& noun) {
  return grouped(number) + " " + noun + (number == 1 ? "" : "s");
}

std::string fixed(double number, int decimals) {
  return detail::concat(std::fixed, std::setprecision(decimals), number);
}

void say_line(const std::string& line) {
  std::fprintf(stderr, "%s\n", io::printable(line).c_str());
}

void warn(const std::string& text) { say_line("gbio: warning: " + text); }

void warn(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) warn(text);
}

std::vector<std::string> expand_folders(const std::vector<std::string>& paths) {
  std::vector<std::string> warnings;
  std::vector<std::string> files = io::expand_folders(paths, warnings);
  warn(warnings);
  return files;
}

void check_suffix(const std::string& path, const std::string& written) {
  constexpr std::string_view kFormats[] = {".fa",  ".fasta", ".fq",   ".fastq", ".gfa", ".paf",
                                           ".sam", ".bam",   ".cram", ".vcf",   ".zip", ".lz4"};
  const std::string suffix = io::format_suffix(path);
  if (std::ranges::count(kFormats, suffix) == 0 || suffix == written ||
      (suffix == ".fasta" && written == ".fa") || (suffix == ".fastq" && written == ".fq")) {
    return;
  }
  warn(path + " is named as " + suffix + ", but will not have that format; name it " + written);
}

void declare_reference(Command command, std::string& reference) {
  command.option("--reference", &reference, "The FASTA that a CRAM of aligned reads was made with");
}

}  // namespace gbio::cli
