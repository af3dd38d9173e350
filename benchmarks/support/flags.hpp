// The command line of a benchmark, apart from Google Benchmark's own flags.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "gbio/params.hpp"

namespace gbio::bench {

struct Flags {
  std::vector<std::string> shapes;
  int random_shapes = 0;
  std::uint64_t seed = 1;
  bool only = false;
  std::optional<Params> params;
  bool sweep = false;
  bool tune = false;
  double budget_seconds = std::numeric_limits<double>::infinity();
  int repeats = 7;
  bool cold = false;
  bool vs_default = false;
  bool no_peer = false;
  bool cpu = false;
  int gpu = 0;
};

// Also initialises Google Benchmark. Returns an exit status if the program should end.
std::optional<int> parse_flags(int argc, char** argv, const std::string& shape_help, Flags& flags);

}  // namespace gbio::bench
