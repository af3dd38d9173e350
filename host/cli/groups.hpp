// gbio consensus --by: one named consensus for each group of reads.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/cli/poa_arguments.hpp"

namespace gbio::cli {

struct GroupArguments {
  std::string by;
  std::int64_t min_reads = 1;
  int alleles = 1;
  bool fastq = false;
  std::string read_list;

  void declare(Command command);
  // After parsing: whether --by is given. Throws for an option that does not go with the answer.
  bool is_chosen(const Command& command) const;
};

void run_groups(const Command& command, const GroupArguments& groups, const PoaArguments& shared,
                const std::vector<std::string>& paths);

}  // namespace gbio::cli
