#include "gbio/groups.hpp"
#include "host/groups/batch.hpp"
#include "host/runtime/message.hpp"

namespace gbio {
namespace {

void check_group_options(const GroupOptions& options) {
  constexpr std::string_view kRoutine = "group_consensus";
  if (options.min_reads < 1)
    detail::refuse(kRoutine, "min_reads is ", options.min_reads, ", below 1");
  if (options.alleles < 1 || options.alleles > kMaxAlleles) {
    detail::refuse(kRoutine, "alleles is ", options.alleles, ", not from 1 to ", kMaxAlleles);
  }
  if (options.has_protein_matrix() && (options.alleles > 1 || options.reference != nullptr)) {
    detail::refuse(kRoutine, "alleles and reference are for DNA, but the matrix is for proteins");
  }
  poa_consensus(Context{Device::cpu(1)}, {}, detail::groups::poa_options_of(options));
}

}  // namespace

std::vector<GroupResult> group_consensus(const Context& ctx, Span<const ReadGroup> groups,
                                         const GroupOptions& options, std::size_t memory_budget) {
  // They fill a GPU, and bound the working copy.
  constexpr std::int64_t kBasesAtOnce = 96 << 20;
  constexpr std::int64_t kGroupsAtOnce = 1 << 15;
  check_group_options(options);
  std::vector<GroupResult> results(groups.size());
  for (std::int64_t first = 0, count = 0; first < groups.size(); first += count) {
    count = 0;
    for (std::int64_t bases = 0;
         first + count < groups.size() && bases < kBasesAtOnce && count < kGroupsAtOnce; ++count) {
      for (const GroupRead& read : groups[first + count]) bases += std::ssize(read.bases);
    }
    detail::groups::Batch{ctx,           groups.subspan(first, count), first, options,
                          memory_budget, {&results[first], count}}
        .run();
  }
  return results;
}

}  // namespace gbio
