#include "host/cli/group_report.hpp"

#include <algorithm>
#include <cmath>

namespace gbio::cli {
namespace {

void append(std::string& text, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) text += part;
}

bool looks_like_protein(std::string_view bases) {
  const std::string_view start = bases.substr(0, 64);
  const auto is_amino_acid = [](char letter) {
    return std::string_view{"EFILPQefilpq"}.find(letter) != std::string_view::npos;
  };
  return std::ranges::count_if(start, is_amino_acid) > std::ssize(start) / 10;
}

std::string name_of_allele(const std::string& group, const GroupResult& result,
                           std::size_t allele) {
  return result.alleles.size() == 1 ? group : group + "/" + std::to_string(allele + 1);
}

// A line for each read, in the group's order.
void list_reads(const std::string& group, const GroupResult& result,
                const std::vector<std::string_view>& read_names, std::string& text) {
  std::vector<std::string> fates(read_names.size(), "*\t*");
  for (std::size_t index = 0; index < result.alleles.size(); ++index) {
    const GroupAllele& allele = result.alleles[index];
    for (std::size_t i = 0; i < allele.reads.size(); ++i) {
      fates[allele.reads[i]] =
          name_of_allele(group, result, index) + (allele.reversed[i] ? "\t-" : "\t+");
    }
  }
  for (std::size_t read = 0; read < fates.size(); ++read) {
    append(text, {read_names[read], "\t", group, "\t", fates[read], "\n"});
  }
}

void count_result(const std::string& name, const ReadGroup& group, const GroupResult& result,
                  const GroupOptions& options, GroupCounts& counts) {
  const std::int64_t reads = std::ssize(group);
  if (reads > 0 && !options.matrix && looks_like_protein(group[0].bases)) {
    counts.like_protein.add(name);
  }
  ++counts.groups;
  counts.on_cpu += result.on_cpu ? 1 : 0;
  counts.of_one_read += reads == 1 ? 1 : 0;
  if (result.status == GroupStatus::too_few_reads) {
    ++counts.too_small;
    counts.reads_of_too_small += reads;
    // Above 1, the user has asked for groups to be left out.
    if (options.min_reads == 1) (reads == 0 ? counts.empty : counts.unrelated).add(name);
  }
  if (result.status != GroupStatus::ok) return;
  ++counts.written;
  counts.split += result.alleles.size() > 1 ? 1 : 0;
  counts.reads_used += reads - result.dropped;
  counts.reads_dropped += result.dropped;
  if (result.dropped >= 3 && 5 * result.dropped >= 2 * reads) counts.mixed.add(name);
  if (options.reference != nullptr &&
      !std::ranges::all_of(result.alleles, &GroupAllele::matches_reference)) {
    counts.unmatched.add(name);
  }
}

}  // namespace

void GroupCounts::add(const GroupCounts& more) {
  using C = GroupCounts;
  for (const auto field :
       {&C::groups, &C::written, &C::split, &C::on_cpu, &C::reads_used, &C::reads_dropped,
        &C::too_small, &C::reads_of_too_small, &C::of_one_read}) {
    this->*field += more.*field;
  }
  for (const auto tally : {&C::mixed, &C::unmatched, &C::like_protein, &C::empty, &C::unrelated}) {
    (this->*tally).add((more.*tally).first, (more.*tally).count);
  }
}

GroupReport::GroupReport(const GroupArguments& groups, const PoaArguments& shared)
    : groups_(groups),
      kinds_(shared.results.empty() ? std::vector<int>{kConsensus} : shared.results),
      output_(shared.output) {
  if (!groups.read_list.empty())
    read_list_.emplace(groups.read_list).write("#read\tgroup\tconsensus\tstrand\n");
  progress_.show("reading");
}

void GroupReport::format_allele(const std::string& name, const GroupAllele& allele,
                                std::int64_t dropped,
                                const std::vector<std::string_view>& read_names,
                                std::string& text) const {
  const std::string header = name + " reads=" + std::to_string(allele.reads.size()) +
                             " dropped=" + std::to_string(dropped) + "\n";
  for (const int kind : kinds_) {
    if (groups_.fastq) {
      append(text, {"@", header, allele.consensus, "\n+\n", allele.qualities, "\n"});
    } else if (kind == kConsensus) {
      append(text, {">", header, allele.consensus, "\n"});
    } else {
      for (std::size_t row = 0; row < allele.reads.size(); ++row) {
        append(text, {">", read_names[allele.reads[row]], " group=", name,
                      allele.reversed[row] ? " strand=-\n" : "\n", allele.alignment[row], "\n"});
      }
      if (kind == kMsaWithConsensus) append(text, {">", header, allele.aligned_consensus, "\n"});
    }
  }
}

GroupTexts GroupReport::format(const io::NamedGroups& input,
                               const std::vector<GroupResult>& results,
                               const GroupOptions& options) const {
  GroupTexts texts{.warnings = input.warnings};
  for (std::size_t group = 0; group < results.size(); ++group) {
    const GroupResult& result = results[group];
    const std::string& name = input.names[group];
    count_result(name, input.groups[group], result, options, texts.counts);
    if (result.status == GroupStatus::out_of_memory) {
      texts.failures.push_back("gbio: group " + io::quote(name) +
                               ": out of memory; it needs at least " +
                               counted(static_cast<std::int64_t>(result.bytes_needed), "byte"));
    }
    for (std::size_t allele = 0; allele < result.alleles.size(); ++allele) {
      format_allele(name_of_allele(name, result, allele), result.alleles[allele], result.dropped,
                    input.read_names[group], texts.records);
    }
    if (read_list_) list_reads(name, result, input.read_names[group], texts.read_list);
  }
  return texts;
}

void GroupReport::write(const GroupTexts& texts) {
  if (!texts.failures.empty()) progress_.clear();
  for (const std::string& failure : texts.failures) say(failure);
  failed_ += std::ssize(texts.failures);
  for (const std::string& warning : texts.warnings) endings_.add(warning);
  counts_.add(texts.counts);
  output_.write(texts.records);
  output_.flush();
  if (read_list_) read_list_->write(texts.read_list);
  progress_.show(counted(counts_.groups, "group"));
}

void GroupReport::warn_of_results() const {
  const auto warn_of = [](const io::Tally& groups, const std::string& text) {
    if (groups.count == 0) return;
    warn(text + " (" + counted(groups.count, "group") + "; the first is " +
         io::quote(groups.first) + ")");
  };
  if (const auto text = endings_.text()) warn(*text);
  warn_of(counts_.like_protein, "the sequences look like proteins, which need --matrix BLOSUM62");
  warn_of(
      counts_.mixed,
      "many reads of a group are unlike the rest; a higher --alleles may give them a consensus");
  warn_of(counts_.unmatched,
          "a consensus matches neither strand of the reference, and keeps that of its reads");
  warn_of(counts_.empty, groups_.by == "file"
                             ? "a file has no reads, and gets no consensus"
                             : "a region gets no consensus, since no read spans all of it");
  warn_of(counts_.unrelated,
          "the reads of a group are empty or have nothing in common, so it gets no consensus");
  if (counts_.groups == 0) warn("the input has no usable read, so there is no result");
  if (groups_.min_reads > 1 && counts_.groups > 0 && counts_.too_small == counts_.groups) {
    warn("no group has enough reads, so there is no result; lower --min-reads");
  }
  if (groups_.min_reads == 1 && 2 * counts_.of_one_read > counts_.groups) {
    warn("most groups have one read, which is then their consensus; --min-reads 2 leaves them out");
  }
}

void GroupReport::finish(const io::GroupSource& source, const Placement& placement,
                         const Device& device) {
  progress_.clear();
  if (failed_ == 0) {
    output_.finish();
    if (read_list_) read_list_->finish();
  }
  warn(source.warnings);
  warn_of_results();
  say("gbio consensus: ", counted(counts_.groups, "group"), " in ", fixed(progress_.seconds(), 2),
      " s on ", placement.describe(device));
  say("  groups    ", grouped(counts_.written), " written",
      groups_.alleles > 1 ? ", " + grouped(counts_.split) + " of them split into alleles" : "");
  say("  reads     ", grouped(counts_.reads_used), " used, ", grouped(counts_.reads_dropped),
      " dropped as unlike their group");
  if (counts_.too_small > 0) {
    say("  left out  ", counted(counts_.too_small, "group"), " with fewer than ",
        counted(groups_.min_reads, "usable read"), " (--min-reads), and their ",
        counted(counts_.reads_of_too_small, "read"));
  }
  for (const auto& [records, why] : source.passed_over) {
    if (records > 0) say("  left out  ", counted(records, "record"), " ", why);
  }
  if (device.backend() == Backend::gpu && counts_.on_cpu > 0) {
    say("  routes    ", counted(counts_.on_cpu, "group"), " went to the CPU");
  }
  if (failed_ > 0) throw Error("no consensus for " + counted(failed_, "group"));
}

}  // namespace gbio::cli
