// What gbio consensus --by writes: records, the list of reads, warnings and the summary.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/cli/groups.hpp"
#include "host/io/group_source.hpp"
#include "host/io/input.hpp"

namespace gbio::cli {

struct GroupCounts {
  std::int64_t groups = 0, written = 0, split = 0, on_cpu = 0;
  std::int64_t reads_used = 0, reads_dropped = 0;
  std::int64_t too_small = 0, reads_of_too_small = 0, of_one_read = 0;
  io::Tally mixed, unmatched, like_protein, empty, unrelated;

  void add(const GroupCounts& more);
};

// A batch, ready to be written.
struct GroupTexts {
  std::string records, read_list;
  GroupCounts counts;
  std::vector<std::string> warnings, failures;
};

class GroupReport {
 public:
  GroupReport(const GroupArguments& groups, const PoaArguments& shared);

  // Any thread may call this.
  GroupTexts format(const io::NamedGroups& input, const std::vector<GroupResult>& results,
                    const GroupOptions& options) const;
  void write(const GroupTexts& texts);
  void show_reading(std::int64_t reads) { progress_.show("reading: " + counted(reads, "read")); }
  // Completes the files and prints warnings and the summary, or throws if a group failed.
  void finish(const io::GroupSource& source, const Placement& placement, const Device& device);

 private:
  void format_allele(const std::string& name, const GroupAllele& allele, std::int64_t dropped,
                     const std::vector<std::string_view>& read_names, std::string& text) const;
  void warn_of_results() const;

  const GroupArguments& groups_;
  std::vector<int> kinds_;  // The values of -r.
  Progress progress_;
  io::Output output_;
  std::optional<io::Output> read_list_;
  GroupCounts counts_;
  io::InputWarnings endings_;
  std::int64_t failed_ = 0;
};

}  // namespace gbio::cli
