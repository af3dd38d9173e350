// Declaring subcommands and their options. This hides CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace gbio::cli {

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option& required();
  Option& range(double least, double greatest);
  Option& one_of(const std::vector<std::string>& choices);
  // A number that may end in K, M or G, for powers of `kilo`, which is 1000 or 1024.
  Option& with_units(int kilo);
  // A list that takes all the words after the option.
  Option& takes_several();
  // The option may come without its value, which is then `implied`.
  Option& value_optional(const std::string& implied);

 private:
  CLI::Option* option_;
};

class Command {
 public:
  using Target = std::variant<int*, std::optional<int>*, std::int64_t*, std::uint64_t*, double*,
                              std::string*, std::vector<int>*, std::vector<std::string>*>;

  // Under a link, the one subcommand that is declared is the program itself.
  Command subcommand(const std::string& name, const std::string& description);
  bool is_link() const;

  // `names` is like "-m,--match", or like "FILE" for a positional argument. The target holds the
  // default, and must live until the command runs. Of a repeated option the last counts. A list of
  // integers is written with commas.
  Option option(const std::string& names, Target target, const std::string& help);
  void flag(const std::string& names, bool* target, const std::string& help);
  // After parsing: whether the user gave the option, which is named by one of its names.
  bool is_given(const std::string& name) const;
  // Adds --version, which prints `text`.
  void version(const std::string& text);
  // What the command does. It fails by throwing.
  void on_run(std::function<void()> action);

  // Parses the arguments, which exclude the program's name, and runs the chosen subcommand.
  // `program` is "gbio", or the name of a link. Returns the exit status.
  static int run(const std::string& program, const std::function<void(Command)>& declare,
                 std::vector<std::string> arguments);

 private:
  explicit Command(CLI::App* app) : app_(app) {}

  CLI::App* app_;
};

// Each subcommand has a file of its own.
void add_align(Command gbio);
void add_compare(Command gbio);
void add_consensus(Command gbio);
void add_info(Command gbio);
void add_map(Command gbio);
void add_polish(Command gbio);
void add_simulate(Command gbio);
void add_spoa(Command gbio);
void add_tune(Command gbio);
void add_tuning(Command gbio);

}  // namespace gbio::cli
