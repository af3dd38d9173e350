#include "host/cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <iomanip>
#include <iostream>
#include <type_traits>

#include "host/runtime/message.hpp"

namespace gbio::cli {
namespace {

// CLI11 would read 010 as octal and 0x10 as hexadecimal.
std::string in_decimal(std::string text) {
  if (text.find_first_of("xX") != text.npos) {
    throw CLI::ValidationError{"'" + text + "' is not a decimal number"};
  }
  const std::size_t first = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  while (text[first] == '0' && std::isdigit(static_cast<unsigned char>(text[first + 1])) != 0) {
    text.erase(first, 1);
  }
  return text;
}

// CLI11 would wrap a negative size.
std::string as_size(const std::string& text) {
  if (text.starts_with('-')) throw CLI::ValidationError{"'" + text + "' is negative"};
  return in_decimal(text);
}

}  // namespace

Option& Option::required() {
  option_->required()->default_str("");
  return *this;
}

Option& Option::range(double least, double greatest) {
  const std::string bounds = detail::concat(std::setprecision(15), least, " to ", greatest);
  option_->check([=](const std::string& text) -> std::string {
    double value = 0;
    if (CLI::detail::lexical_cast(text, value) && value >= least && value <= greatest) return {};
    return "'" + text + "' is not a number from " + bounds;
  });
  return *this;
}

Option& Option::one_of(const std::vector<std::string>& choices) {
  option_->check(CLI::IsMember(choices));
  return *this;
}

Option& Option::with_units(int kilo) {
  option_->transform(CLI::AsSizeValue(kilo == 1000).description(""))->type_name("SIZE");
  option_->transform(as_size);  // The last to be added comes first.
  return *this;
}

Option& Option::value_optional(const std::string& implied) {
  option_->expected(0, 1)->default_str(implied);
  return *this;
}

Command Command::subcommand(const std::string& name, const std::string& description) {
  app_->require_subcommand(0, 1);
  return Command{app_->add_subcommand(name, description)};
}

Option Command::option(const std::string& names, Target target, const std::string& help) {
  const auto add = [&]<class T>(T* value) {
    CLI::Option* option = app_->add_option(names, *value, help);
    if constexpr (std::is_integral_v<T> || std::is_same_v<T, std::optional<int>> ||
                  std::is_same_v<T, std::vector<int>>) {
      option->transform(in_decimal);
    }
    if constexpr (std::is_same_v<T, std::optional<int>>) {
      option->take_last()->default_str(*value ? std::to_string(**value) : "");
    } else if constexpr (std::is_same_v<T, std::vector<int>>) {
      option->delimiter(',')->allow_extra_args(false);
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      option->allow_extra_args(option->get_positional());
    } else {
      option->capture_default_str();
      if (!option->get_positional()) option->take_last();
    }
    return option;
  };
  return Option{std::visit(add, target)};
}

void Command::flag(const std::string& names, bool* target, const std::string& help) {
  app_->add_flag(names, *target, help);
}

void Command::version(const std::string& text) { app_->set_version_flag("--version", text); }

void Command::on_run(std::function<void()> action) { app_->callback(std::move(action)); }

int Command::run(const std::function<void(Command)>& declare, std::vector<std::string> arguments) {
  CLI::App app{"Batched GPU kernels for genomics: consensus, polishing and their tools", "gbio"};
  declare(Command{&app});
  try {
    std::reverse(arguments.begin(), arguments.end());  // CLI11 takes them from the back.
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  }
  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  if (chosen->get_subcommands({}).empty()) return 0;
  std::cerr << app.help();
  return 1;
}

}  // namespace gbio::cli
