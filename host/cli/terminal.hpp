// What the subcommands share in dealing with the user: scores, progress and summaries.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "gbio/poa.hpp"
#include "host/cli/command.hpp"
#include "host/runtime/message.hpp"

namespace gbio::cli {

// The options -m, -x and -g.
void declare_scores(Command command, PoaScores& scores);
// For scores that reward errors, as when a penalty is given in place of a score.
void warn_of_scores(int match, int mismatch);

// One line on standard error that is redrawn as work goes on, if that is a terminal.
class Progress {
 public:
  Progress();
  ~Progress() { clear(); }

  // Redraws at most ten times a second.
  void show(const std::string& text);
  void clear();
  // Since construction.
  double seconds() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool enabled_;
  bool visible_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_;
};

// As in "1,234,567".
std::string grouped(std::int64_t number);
// As in "1 window" and "2,000 windows".
std::string counted(std::int64_t number, const std::string& noun);
std::string fixed(double number, int decimals);

// Prints a line on standard error.
void say_line(const std::string& line);
template <class... Parts>
void say(const Parts&... parts) {
  say_line(detail::concat(parts...));
}
void warn(const std::string& text);
void warn(const std::vector<std::string>& texts);

// As io::expand_folders, and says its warnings.
std::vector<std::string> expand_folders(const std::vector<std::string>& paths);
// Warns if the suffix of an output promises another format than `written`, which is like ".fa".
void check_suffix(const std::string& path, const std::string& written);
// The option --reference.
void declare_reference(Command command, std::string& reference);

}  // namespace gbio::cli
