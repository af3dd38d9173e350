// The consensus of as many groups as are worked on at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gbio/groups.hpp"
#include "host/groups/alleles.hpp"
#include "host/groups/reads.hpp"

namespace gbio::detail::groups {

// What the options ask of POA.
PoaOptions poa_options_of(const GroupOptions& options);

class Batch {
 public:
  // Messages count the groups from `first_group`. There is a result for each group.
  Batch(const Context& ctx, Span<const ReadGroup> groups, std::int64_t first_group,
        const GroupOptions& options, std::size_t memory_budget, Span<GroupResult> results);

  void run();

 private:
  // Reads that are taken for one allele of a group, and what they have given.
  struct Part {
    std::int64_t group = 0;
    Members members;
    Members used = {};
    std::string consensus = {}, qualities = {};
    std::optional<Division> division = {};  // Of those used.
    Members strangers = {};                 // The others, if they may be an allele of their own.
    std::vector<std::string> rows = {};     // Of the consensus, and of those used.
  };

  void for_each(auto& items, const auto& body) const;
  std::vector<PoaResult> run_poa(Span<const PoaWindow> windows, const PoaOptions& options,
                                 const auto& group_of);
  std::int64_t least_in_allele(std::int64_t group);

  void solve(std::vector<Part>& parts);
  void solve_proteins(std::vector<Part>& parts);
  void conclude(Part& part, const rescore::Locus& locus);
  bool add_alleles();
  void align_rows();
  GroupAllele allele_of(Part part);

  const Context& ctx_;
  const GroupOptions& options_;
  std::size_t budget_;
  bool are_proteins_;
  Reads reads_;
  Span<GroupResult> results_;
  std::vector<std::vector<Part>> alleles_;  // Of each group.
};

}  // namespace gbio::detail::groups
