#include "benchmarks/support/table.hpp"

#include <algorithm>
#include <cstdio>
#include <iomanip>
#include <iostream>
#include <string_view>

namespace gbio::bench {
namespace {

// What the harness's way of timing adds to every name.
constexpr std::string_view kNameSuffix = "/iterations:1/manual_time";

struct Column {
  const char* counter;
  const char* format;
  double factor;
};
constexpr Column kColumns[] = {{"bytes_per_second", "%5.0f GB/s", 1e-9},
                               {"of_copy", "%.3f of copy", 1},
                               {"flop_per_second", "%6.2f TFLOP/s", 1e-12},
                               {"cells_per_second", "%7.1f GCUPS", 1e-9},
                               {"items_per_second", "%.4g items/s", 1},
                               {"of_peak", "%.3f of peak", 1},
                               {"of_best", "%.3f of best", 1}};

std::string format_number(const char* format, double value) {
  char text[64];
  std::snprintf(text, sizeof text, format, value);
  return text;
}

std::string format_counters(benchmark::UserCounters counters) {
  std::string text;
  for (const Column& column : kColumns) {
    if (const auto counter = counters.extract(column.counter)) {
      text += "  " + format_number(column.format, counter.mapped().value * column.factor);
    }
  }
  for (const auto& [name, counter] : counters) {
    text += name.starts_with("vs_") ? format_number("  %.2fx ", counter.value) + name.substr(3)
                                    : "  " + name + format_number("=%.6g", counter.value);
  }
  return text;
}

// Google Benchmark 1.8 renamed the member.
template <class Run>
std::string why_skipped(const Run& run) {
  if constexpr (requires { run.skip_message; }) {
    return run.skip_message;
  } else {
    return run.error_message;
  }
}

}  // namespace

std::string format_seconds(double seconds) {
  if (seconds < 1e-6) return format_number("%7.1f ns", seconds * 1e9);
  if (seconds < 1e-3) return format_number("%7.2f us", seconds * 1e6);
  return seconds < 1 ? format_number("%7.3f ms", seconds * 1e3)
                     : format_number("%7.3f s ", seconds);
}

bool Table::ReportContext(const Context& context) {
  name_width_ = std::max(
      24, static_cast<int>(context.name_field_width) - static_cast<int>(kNameSuffix.size()));
  return true;
}

void Table::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    std::string name = run.run_name.function_name;
    if (!run.run_name.args.empty()) name += "/" + run.run_name.args;
    if (!run.aggregate_name.empty()) name += " " + run.aggregate_name;
    std::ostream& out = GetOutputStream();
    out << std::left << std::setw(name_width_) << name << ' ';
    if (const std::string reason = why_skipped(run); !reason.empty()) {
      out << "not run: " << reason << std::endl;
      continue;
    }
    out << format_seconds(run.GetAdjustedRealTime() /
                          benchmark::GetTimeUnitMultiplier(run.time_unit))
        << format_counters(run.counters) << "  " << run.report_label << std::endl;
  }
}

}  // namespace gbio::bench
