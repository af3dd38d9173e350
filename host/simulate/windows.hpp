// Simulated POA windows whose true sequence is known.
#pragma once

#include <cstdint>
#include <string>

#include "host/io/windows.hpp"

namespace gbio::simulate {

struct WindowModel {
  int length = 500;      // Of the true sequence; at least 2.
  int depth = 30;        // Layers besides the backbone.
  double error = 0.1;    // For each true base, in backbone and layers alike; at most 0.5.
  double partial = 0.1;  // The share of layers that cover only a part of the window.
  std::uint64_t seed = 1;
};

struct SimulatedWindow {
  std::string truth;
  io::Window window;
};

// The window called `w<index>`. As in polishing, its backbone weighs 0 and its layers are ordered
// by where they begin.
SimulatedWindow make_window(const WindowModel& model, std::int64_t index);

}  // namespace gbio::simulate
