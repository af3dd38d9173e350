#include "host/cli/groups.hpp"

#include <algorithm>
#include <cctype>

#include "host/choice/group_cost.hpp"
#include "host/cli/group_report.hpp"
#include "host/io/paths.hpp"
#include "host/io/sequences.hpp"
#include "host/runtime/in_order.hpp"

namespace gbio::cli {
namespace {

// The value of --by.
struct Grouping {
  enum { kFile, kTag, kRegions } kind;
  std::string argument;
};

Grouping parse_grouping(const std::string& by) {
  if (by == "file") return {Grouping::kFile, ""};
  const std::string argument = by.substr(by.find(':') + 1);
  if (by.starts_with("regions:") && !argument.empty()) return {Grouping::kRegions, argument};
  const auto is_tag_letter = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  if (by.starts_with("tag:") && argument.size() == 2 &&
      std::ranges::all_of(argument, is_tag_letter)) {
    return {Grouping::kTag, argument};
  }
  throw InvalidArgument(
      "--by: " + io::quote(by) +
      " is not file, a tag of two letters as in tag:MI, or a BED file as in regions:x.bed");
}

void refuse_given(const Command& command, std::initializer_list<const char*> options,
                  const char* why) {
  for (const std::string option : options) {
    if (command.is_given(option)) throw InvalidArgument(option + " " + why);
  }
}

GroupOptions options_of(const Command& command, const GroupArguments& groups,
                        const PoaArguments& shared, const Grouping& grouping) {
  const PoaOptions poa = shared.options();
  GroupOptions options{.scores = poa.scores,
                       .matrix = poa.matrix,
                       .spanning = grouping.kind == Grouping::kRegions,
                       .min_reads = groups.min_reads,
                       .alleles = groups.alleles,
                       .alignment = poa.graph};
  if (command.is_given("--mode")) options.mode = poa.mode;
  if (std::ranges::any_of(shared.results, [](int kind) { return kind >= kGfa; })) {
    throw InvalidArgument(
        "with --by, -r is 0 for the consensus, 1 for the alignment or 2 for both");
  }
  if (groups.fastq && options.alignment)
    throw InvalidArgument("--fastq cannot hold the alignment of -r");
  if (options.has_protein_matrix()) {
    refuse_given(command, {"--fastq", "--alleles", "--reference"},
                 "is for DNA, but the matrix is for proteins");
  }
  return options;
}

StrandReference load_reference(const std::string& path, int threads) {
  std::vector<std::string> sequences;
  io::SequenceReader reader{io::Input{path, threads}};
  for (io::Record record; reader.next(record);) sequences.push_back(std::move(record.bases));
  if (sequences.empty()) throw FileError("the reference " + reader.name() + " has no sequence");
  return StrandReference{std::vector<std::string_view>{sequences.begin(), sequences.end()}};
}

// Several batches are worked on at once, so that the host's steps of one overlap the GPU's of
// another.
struct Schedule {
  int workers;
  int threads_each;
  std::int64_t bases_each;
};

Schedule schedule_for(const Device& device, std::uint64_t memory) {
  const int threads = device.threads();
  if (device.backend() == Backend::cpu) return {1, threads, (std::int64_t{1} << 20) * threads};
  constexpr std::uint64_t kLeastShare = 1 << 30;
  const int most = std::clamp(threads / 2, 1, 6);
  const int workers =
      memory == 0 ? most
                  : static_cast<int>(std::clamp<std::uint64_t>(memory / kLeastShare, 1, most));
  return {workers, std::min(threads, 2 * threads / workers), 12 << 20};
}

}  // namespace

void GroupArguments::declare(Command command) {
  command.option("--by", &by,
                 "Take groups of reads, not windows: file, tag:MI or regions:FILE.bed. With file "
                 "or tag, DNA is aligned in local mode, and --reference also orients the results");
  command.option("--min-reads", &min_reads, "With --by, leave out groups with fewer usable reads")
      .range(1, 1e9);
  command.option("--alleles", &alleles, "With --by, the most consensuses of a group")
      .range(1, kMaxAlleles);
  command.flag("--fastq", &fastq, "With --by, write a quality for each base");
  command.option("--read-list", &read_list,
                 "With --by, a file for the consensus that each read went to");
}

bool GroupArguments::is_chosen(const Command& command) const {
  if (!command.is_given("--by")) {
    refuse_given(command, {"--min-reads", "--alleles", "--fastq", "--read-list"},
                 "is for groups of reads; add --by file, --by tag:MI or --by regions:FILE.bed");
    return false;
  }
  refuse_given(command, {"--max-depth", "--min-coverage", "--banded", "--dot"},
               "is for windows, and does not go with --by");
  return true;
}

void run_groups(const Command& command, const GroupArguments& groups, const PoaArguments& shared,
                const std::vector<std::string>& paths) {
  const Grouping grouping = parse_grouping(groups.by);
  GroupOptions options = options_of(command, groups, shared, grouping);
  std::vector<std::string> inputs = paths;
  if (grouping.kind == Grouping::kRegions) inputs.push_back(grouping.argument);
  shared.check_files(inputs, {groups.read_list}, groups.fastq);
  if (!options.matrix) warn_of_scores(shared.poa.scores.match, shared.poa.scores.mismatch);
  GroupReport report{groups, shared};
  Placement placement{shared.where};
  std::optional<StrandReference> reference;
  // The reads of a region are on the reference's strand already.
  if (!shared.reference.empty() && !options.spanning) {
    options.reference = &reference.emplace(load_reference(shared.reference, placement.threads()));
  }

  const PoaScores scores = shared.options().scores;
  const io::GroupInput input{paths, shared.reference, placement.threads(),
                             [&](std::int64_t reads, std::int64_t bases) {
                               placement.prepare(detail::group_cost(reads, bases, scores));
                               report.show_reading(reads);
                             }};
  const auto source = grouping.kind == Grouping::kFile ? io::GroupSource::by_file(input)
                      : grouping.kind == Grouping::kTag
                          ? io::GroupSource::by_tag(input, grouping.argument)
                          : io::GroupSource::by_regions(input, grouping.argument);
  const Device device =
      placement.devices_for(detail::group_cost(source->reads, source->bases, scores)).front();
  const Schedule schedule = schedule_for(device, shared.memory);
  std::vector<std::optional<Context>> contexts(schedule.workers);
  detail::run_in_order(
      schedule.workers,
      [&] {
        io::GroupSource::Loader loader = source->next(schedule.bases_each);
        return loader ? std::optional{std::move(loader)} : std::nullopt;
      },
      [&](int worker, const io::GroupSource::Loader& load) {
        const io::NamedGroups batch = load(schedule.threads_each);
        std::optional<Context>& ctx = contexts[worker];
        if (!ctx) ctx.emplace(device.with_threads(schedule.threads_each));
        auto results =
            group_consensus(*ctx, batch.groups, options, shared.memory / schedule.workers);
        return report.format(batch, results, options);
      },
      [&](const GroupTexts& texts) { report.write(texts); });
  report.finish(*source, placement, device);
}

}  // namespace gbio::cli
