#include "host/cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <type_traits>

#include "host/io/error.hpp"
#include "host/runtime/message.hpp"

namespace gbio::cli {
namespace {

// CLI11 would read 010 as octal and 0x10 as hexadecimal, and refuse 500.0.
std::string in_decimal(std::string text) {
  if (text.find_first_of("xX") != text.npos) {
    throw CLI::ValidationError{"'" + text + "' is not a decimal number"};
  }
  const std::size_t first = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  while (text[first] == '0' && std::isdigit(static_cast<unsigned char>(text[first + 1])) != 0) {
    text.erase(first, 1);
  }
  const std::size_t last = text.find_last_not_of('0');
  if (last != text.npos && last > first && text[last] == '.') text.resize(last);
  return text;
}

// CLI11 would wrap a negative size, and refuse 1.5G.
std::string as_size(const std::string& text, int kilo) {
  if (text.starts_with('-')) throw CLI::ValidationError{"'" + text + "' is negative"};
  const auto in_bytes = [&](std::string size) {
    try {
      CLI::AsSizeValue(kilo == 1000)(size);
    } catch (const CLI::ValidationError&) {
      throw CLI::ValidationError{"'" + text + "' is not a size, as in 500, 20k or 1.5G"};
    }
    return size;
  };
  const std::size_t unit = std::min(text.find_first_not_of("0123456789."), text.size());
  double number = 0;
  if (text.find('.') >= unit || !CLI::detail::lexical_cast(text.substr(0, unit), number)) {
    return in_bytes(in_decimal(text));
  }
  const double size = number * std::stod(in_bytes('1' + text.substr(unit)));
  if (size > 1e18 || (size > 0 && size < 1)) {
    throw CLI::ValidationError{"'" + text + "' is out of range"};
  }
  return std::to_string(std::llround(size));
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
  option_->transform([kilo](const std::string& text) { return as_size(text, kilo); });
  option_->type_name("SIZE");
  // A repeated list of sizes replaces the earlier one, where CLI11 would join them.
  if (option_->get_delimiter() != '\0') option_->trigger_on_parse();
  return *this;
}

Option& Option::takes_several() {
  option_->allow_extra_args();
  return *this;
}

Option& Option::value_optional(const std::string& implied) {
  option_->expected(0, 1)->default_str(implied);
  return *this;
}

Command Command::subcommand(const std::string& name, const std::string& description) {
  if (is_link()) return Command{app_->description(description)};
  app_->require_subcommand(0, 1);
  return Command{app_->add_subcommand(name, description)};
}

bool Command::is_link() const {
  return app_->get_parent() == nullptr && app_->get_name() != "gbio";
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

bool Command::is_given(const std::string& name) const { return app_->count(name) > 0; }

void Command::version(const std::string& text) { app_->set_version_flag("--version", text); }

void Command::on_run(std::function<void()> action) { app_->callback(std::move(action)); }

int Command::run(const std::string& program, const std::function<void(Command)>& declare,
                 std::vector<std::string> arguments) {
  CLI::App app{"Batched GPU kernels for genomics: consensus, polishing and their tools", program};
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return io::printable(error.what()) + "\nRun with --help for more information.\n";
  });
  declare(Command{&app});
  try {
    std::reverse(arguments.begin(), arguments.end());  // CLI11 takes them from the back.
    app.parse(arguments);
  } catch (const CLI::RequiredError& error) {
    app.exit(error);
    // Pipelines run racon without arguments, and look for its usage.
    if (Command{&app}.is_link()) std::cout << app.help();
    return 1;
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
