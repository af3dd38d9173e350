#include "host/cli/terminal.hpp"

#include <unistd.h>

#include <cstdio>
#include <iomanip>
#include <utility>

namespace gbio::cli {

void declare_scores(Command command, PoaScores& scores) {
  command.option("-m,--match", &scores.match, "Score of a match").range(-128, 127);
  command.option("-x,--mismatch", &scores.mismatch, "Score of a mismatch").range(-128, 127);
  command.option("-g,--gap", &scores.gap, "Score of each base of a gap").range(-128, 0);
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

void say_line(const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); }

}  // namespace gbio::cli
