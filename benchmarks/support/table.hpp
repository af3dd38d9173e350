// Shows results as one short line each.
#pragma once

#include <benchmark/benchmark.h>

#include <string>
#include <vector>

namespace gbio::bench {

// As in "1.25 ms".
std::string format_seconds(double seconds);

class Table final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;

 private:
  int name_width_ = 0;
};

}  // namespace gbio::bench
