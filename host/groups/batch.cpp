#include "host/groups/batch.hpp"

#include <cmath>
#include <utility>

#include "host/groups/placement.hpp"
#include "host/groups/qualities.hpp"
#include "host/groups/selection.hpp"
#include "host/io/bases.hpp"
#include "host/rescore/rescorer.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::groups {
namespace {

// Without known ends, two parts of one allele may be cut differently.
bool are_one_allele(std::string_view a, std::string_view b, bool spanning) {
  return spanning ? a == b : a.find(b) != a.npos || b.find(a) != b.npos;
}

bool are_related(std::string_view a, std::string_view b) {
  const Sampling sampling = Sampling::for_length(std::ssize(a));
  const std::vector<Seed> seeds = seeds_of(a, sampling);
  const SeedIndex index{seeds_of(b, sampling)};
  return 4 * std::int64_t{index.likeness(seeds).shared()} >
         std::min(index.size(), std::ssize(seeds));
}

void turn_allele(GroupAllele& allele) {
  io::reverse_complement_iupac(allele.consensus);
  io::reverse(allele.qualities);
  allele.reversed.flip();
  for (std::string& row : allele.alignment) io::reverse_complement_iupac(row);
  io::reverse_complement_iupac(allele.aligned_consensus);
}

void restore_rna(GroupAllele& allele) {
  std::ranges::replace(allele.consensus, 'T', 'U');
  for (std::string& row : allele.alignment) std::ranges::replace(row, 'T', 'U');
  std::ranges::replace(allele.aligned_consensus, 'T', 'U');
}

}  // namespace

PoaOptions poa_options_of(const GroupOptions& options) {
  PoaOptions poa{.scores = options.scores.value_or(options.matrix ? kMatrixGaps : PoaScores{}),
                 .mode = options.mode.value_or(options.matrix || options.spanning ? PoaMode::global
                                                                                  : PoaMode::local),
                 .plain = true};
  poa.matrix = options.matrix;
  return poa;
}

Batch::Batch(const Context& ctx, Span<const ReadGroup> groups, std::int64_t first_group,
             const GroupOptions& options, std::size_t memory_budget, Span<GroupResult> results)
    : ctx_(ctx),
      options_(options),
      budget_(memory_budget),
      are_proteins_(options.has_protein_matrix()),
      reads_(groups, first_group, are_proteins_, ctx.device().threads()),
      results_(results),
      alleles_(groups.size()) {}

void Batch::for_each(auto& items, const auto& body) const {
  parallel_for(ctx_.device().threads(), std::ssize(items),
               [&](int, std::int64_t index) { body(items[index], index); });
}

// Window i is of the group group_of(i), whose result is told how it went.
std::vector<PoaResult> Batch::run_poa(Span<const PoaWindow> windows, const PoaOptions& options,
                                      const auto& group_of) {
  std::vector<PoaResult> solved = poa_consensus(ctx_, windows, options, budget_);
  for (std::int64_t index = 0; index < windows.size(); ++index) {
    GroupResult& result = results_[group_of(index)];
    result.on_cpu |= solved[index].status == PoaStatus::ok && solved[index].route == PoaRoute::cpu;
    if (solved[index].status == PoaStatus::ok) continue;
    result.status = GroupStatus::out_of_memory;
    result.bytes_needed = std::max(result.bytes_needed, solved[index].bytes_needed);
  }
  return solved;
}

std::int64_t Batch::least_in_allele(std::int64_t group) {
  constexpr std::int64_t kFewest = 3;
  const std::int64_t reads = std::ssize(reads_.group(group).reads);
  // Two fifths of an even share.
  const std::int64_t divisor = 5 * std::int64_t{options_.alleles};
  return std::max({kFewest, options_.min_reads, (2 * reads + divisor - 1) / divisor});
}

// Gives each part its consensus.
void Batch::solve(std::vector<Part>& parts) {
  std::vector<PoaWindow> windows(parts.size());
  for_each(parts, [&](const Part& part, std::int64_t index) {
    const Sampling sampling = reads_.group(part.group).sampling;
    const Members chosen = choose_for_graph(reads_, sampling, part.members, options_.spanning);
    windows[index].reserve(chosen.size());
    for (const Read* read : chosen) {
      windows[index].push_back({reads_.bases(*read), reads_.qualities(*read)});
    }
  });
  std::vector<PoaResult> drafts = run_poa(windows, poa_options_of(options_),
                                          [&](std::int64_t index) { return parts[index].group; });
  std::vector<rescore::Locus> loci(parts.size());
  for_each(parts, [&](Part& part, std::int64_t index) {
    if (drafts[index].status != PoaStatus::ok) return;
    Placed placed = place_reads(reads_, reads_.group(part.group).sampling, part.members,
                                std::move(drafts[index]), options_.spanning);
    loci[index] = std::move(placed.locus);
    part.used = std::move(placed.used);
  });
  // Each learns its own error rates, so that no group depends on another.
  for (std::int32_t model = 0; rescore::Locus & locus : loci) locus.model = model++;
  const auto align = [&](Span<const TextRange> reads, const SequenceBatch& targets) {
    return edit_align(ctx_, {reads_.text().bases, reads}, targets, budget_);
  };
  rescore::Rescorer rescorer{ctx_, reads_.text(), align, loci, budget_, rescore::Effort::quick};
  rescorer.refine();
  if (rescorer.left_to_cpu() > 0) {
    for (const Part& part : parts) results_[part.group].on_cpu = true;
  }
  for_each(parts,
           [&](Part& part, std::int64_t index) { conclude(part, std::exchange(loci[index], {})); });
}

void Batch::solve_proteins(std::vector<Part>& parts) {
  std::vector<PoaWindow> windows(parts.size());
  for_each(parts, [&](Part& part, std::int64_t index) {
    part.used = part.members;
    for (const Read* read : part.used) windows[index].push_back({reads_.bases(*read)});
  });
  std::vector<PoaResult> solved = run_poa(windows, poa_options_of(options_),
                                          [&](std::int64_t index) { return parts[index].group; });
  for (std::size_t index = 0; index < parts.size(); ++index) {
    parts[index].consensus = std::move(solved[index].consensus);
  }
}

// Takes the part's consensus from its refined locus, and looks for further alleles.
void Batch::conclude(Part& part, const rescore::Locus& locus) {
  const auto is_empty = [](const Read* read) { return read->text.length == 0; };
  if (2 * std::ranges::count_if(part.used, is_empty) <= std::ssize(part.used)) {
    part.consensus = locus.sequence.substr(locus.core.begin, locus.core.size());
    part.qualities = qualities_of(locus, reads_.text());
  }
  if (options_.alleles == 1) return;
  const std::int64_t least = least_in_allele(part.group);
  std::ranges::set_difference(part.members, part.used, std::back_inserter(part.strangers));
  if (std::ssize(part.strangers) < least) part.strangers.clear();
  if (std::ssize(part.used) < 2 * least) return;
  part.division = best_division(find_sites(locus, options_.spanning, reads_.text(), least));
}

// Tries one further allele in each group that has room and a reason for it. Returns whether any
// had.
bool Batch::add_alleles() {
  struct Trial {
    std::int64_t group, source;
    std::int64_t count;  // Of its parts: the strangers as one, or the two sides in its place.
  };
  const auto evidence = [](const Part& part) {
    return !part.strangers.empty() ? HUGE_VAL : part.division ? part.division->evidence : 0;
  };
  std::vector<Trial> trials;
  std::vector<Part> parts;
  for (std::int64_t group = 0; group < results_.size(); ++group) {
    std::vector<Part>& alleles = alleles_[group];
    if (alleles.empty() || std::ssize(alleles) == options_.alleles) continue;
    const auto source = std::ranges::max_element(alleles, {}, evidence);
    if (evidence(*source) == 0) continue;
    trials.push_back({group, source - alleles.begin(), source->strangers.empty() ? 2 : 1});
    if (!source->strangers.empty()) {
      parts.push_back({group, std::exchange(source->strangers, {})});
      continue;
    }
    std::array<Members, 2> sides;
    for (std::size_t read = 0;
         const auto side : std::exchange(source->division, {}).value_or(Division{}).sides) {
      if (side != 0) sides[side > 0 ? 0 : 1].push_back(source->used[read]);
      ++read;
    }
    if (sides[0].empty() || sides[1].empty()) trials.back().count = 0;
    for (std::int64_t side = 0; side < trials.back().count; ++side)
      parts.push_back({group, sides[side]});
  }
  if (trials.empty()) return false;

  solve(parts);
  for (Part* next = parts.data(); const auto [group, source, count] : trials) {
    const Span<Part> tried{std::exchange(next, next + count), count};
    std::vector<Part>& alleles = alleles_[group];
    const std::int64_t least = least_in_allele(group);
    const auto is_too_small = [&](const Part& part) { return std::ssize(part.used) < least; };
    if (count == 0 || std::ranges::any_of(tried, is_too_small)) continue;
    if (count == 2) {
      if (are_one_allele(tried[0].consensus, tried[1].consensus, options_.spanning)) continue;
      alleles[source] = std::move(tried[1]);
    } else if (are_related(tried[0].consensus, alleles[source].consensus)) {
      continue;  // They were dropped for their errors.
    }
    alleles.push_back(std::move(tried[0]));
  }
  return true;
}

// Aligns the reads of each allele, after its consensus.
void Batch::align_rows() {
  std::vector<Part*> parts;
  std::vector<PoaWindow> windows;
  for (std::vector<Part>& alleles : alleles_) {
    for (Part& part : alleles) {
      parts.push_back(&part);
      PoaWindow& window = windows.emplace_back(1, PoaSequence{part.consensus});
      for (const Read* read : part.used) window.push_back({reads_.bases(*read)});
    }
  }
  PoaOptions options = poa_options_of(options_);
  options.graph = true;
  const std::vector<PoaResult> solved =
      run_poa(windows, options, [&](std::int64_t index) { return parts[index]->group; });
  for_each(parts, [&](Part* part, std::int64_t index) {
    if (solved[index].status != PoaStatus::ok) return;
    const PoaGraph& graph = *solved[index].graph;
    std::vector<std::string> rows = poa_msa(graph);
    // An empty sequence has no path.
    part->rows.assign(windows[index].size(), std::string(rows.empty() ? 0 : rows[0].size(), '-'));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      part->rows[graph.paths[row].sequence] = std::move(rows[row]);
    }
  });
}

GroupAllele Batch::allele_of(Part part) {
  GroupAllele allele{std::move(part.consensus), std::move(part.qualities)};
  for (const Read* read : part.used) {
    allele.reads.push_back(read->index);
    allele.reversed.push_back(read->is_turned);
  }
  if (!part.rows.empty()) {
    allele.aligned_consensus = std::move(part.rows.front());
    allele.alignment.assign(std::move_iterator{part.rows.begin() + 1},
                            std::move_iterator{part.rows.end()});
  }
  if (options_.reference != nullptr) {
    const std::optional<bool> is_reverse = options_.reference->is_reverse(allele.consensus);
    allele.matches_reference = is_reverse.has_value();
    if (is_reverse.value_or(false)) turn_allele(allele);
  }
  if (reads_.group(part.group).is_rna) restore_rna(allele);
  return allele;
}

void Batch::run() {
  std::vector<Part> parts;
  for (std::int64_t group = 0; group < results_.size(); ++group) {
    Members members;
    for (Read& read : reads_.group(group).reads) {
      // A read that spans a region may have lost all of it.
      if (read.text.length > 0 || options_.spanning) members.push_back(&read);
    }
    if (std::ssize(members) >= options_.min_reads) parts.push_back({group, std::move(members)});
  }
  are_proteins_ ? solve_proteins(parts) : solve(parts);
  for (Part& part : parts) {
    if (std::ssize(part.used) >= options_.min_reads)
      alleles_[part.group].push_back(std::move(part));
  }
  while (add_alleles()) continue;
  if (options_.alignment) align_rows();

  for_each(results_, [&](GroupResult& result, std::int64_t group) {
    const std::vector<Read> reads = std::move(reads_.group(group).reads);
    result.dropped = std::ssize(reads);
    if (result.status != GroupStatus::ok) return;
    if (alleles_[group].empty()) result.status = GroupStatus::too_few_reads;
    for (Part& part : alleles_[group]) {
      result.dropped -= std::ssize(part.used);
      result.alleles.push_back(allele_of(std::move(part)));
    }
    std::ranges::sort(result.alleles, [](const GroupAllele& a, const GroupAllele& b) {
      return std::pair{b.reads.size(), a.reads.front()} <
             std::pair{a.reads.size(), b.reads.front()};
    });
  });
}

}  // namespace gbio::detail::groups
