// Polishing with reads that gbio maps itself. Each round is a job of its own, whose draft is the
// result of the last.

#include <set>

#include "host/polish/compose.hpp"
#include "host/polish/load.hpp"
#include "host/polish/mapping.hpp"
#include "host/polish/round.hpp"

namespace gbio::detail::polish {
namespace {

// Warnings that differ only in their numbers and names are of one kind.
std::string kind_of_warning(std::string_view warning) {
  std::string kind{warning.substr(warning.rfind("; ") + 1)};
  std::erase_if(kind, [](char letter) { return letter >= '0' && letter <= '9'; });
  return kind;
}

// Makes the summary of a round that of all so far.
void add_earlier_rounds(const PolishSummary& earlier, PolishSummary& summary) {
  using Seconds = PolishSummary::Seconds;
  for (double Seconds::*stage : {&Seconds::load_draft, &Seconds::load_reads, &Seconds::map,
                                 &Seconds::polish, &Seconds::fetch, &Seconds::align, &Seconds::cut,
                                 &Seconds::consensus, &Seconds::rescore, &Seconds::write}) {
    summary.seconds.*stage += earlier.seconds.*stage;
  }
  for (std::size_t device = 0; device < summary.devices.size(); ++device) {
    summary.devices[device] += earlier.devices[device];
  }
  summary.parts += earlier.parts;
  summary.trimmed_bases += earlier.trimmed_bases;
  summary.targets.total = earlier.targets.total;
  summary.targets.unpolished = summary.targets.total - summary.targets.polished;
  summary.changed_bases.insert(summary.changed_bases.begin(), earlier.changed_bases.begin(),
                               earlier.changed_bases.end());

  std::set<std::string> kinds;
  for (const std::string& warning : earlier.warnings) kinds.insert(kind_of_warning(warning));
  for (const std::string& warning : std::exchange(summary.warnings, earlier.warnings)) {
    if (kinds.contains(kind_of_warning(warning))) continue;
    summary.warnings.push_back(concat("in round ", summary.changed_bases.size(), ", ", warning));
  }
}

class Rounds {
 public:
  Rounds(Request& request, const Inputs& inputs)
      : request_(request),
        inputs_(inputs),
        reads_(inputs, Budget::within_limits(request.options.memory_budget, request.threads()),
               request.threads(), request.share().count) {}

  PolishSummary run(const PolishSink& sink) {
    PolishSummary summary;
    for (int number = 1; number <= request_.options.rounds; ++number) {
      const bool is_last = number == request_.options.rounds;
      std::vector<PolishedSequence> next_draft;
      PolishSummary latest = run_round(number, [&](PolishedSequence result) {
        trace_to_first_draft(number, result);
        if (is_last) return sink(std::move(result));
        // A draft's qualities would vote for it.
        result.qualities = {};
        next_draft.push_back(std::move(result));
      });
      if (number > 1) add_earlier_rounds(summary, latest);
      summary = std::move(latest);
      draft_ = std::move(next_draft);
      if (!is_last && request_.peers != nullptr) share_draft(*request_.peers);
    }
    summary.spooled_bytes = reads_.spooled_bytes();
    return summary;
  }

 private:
  PolishSummary run_round(int number, const PolishSink& sink) {
    Round round{request_};
    Job& job = round.job();
    job.names = inputs_.names();
    job.counts_changes = true;
    if (number == 1) read_draft(job);
    if (number > 1) job.names.draft = concat("the result of round ", number - 1);
    JobBuilder builder{job};
    add_targets(job, builder);
    job.summary.preset = preset(job.names);
    round.settle_devices();
    add_reads(job, builder, map_reads(job, request_, draft_, reads_));
    return round.run(sink);
  }

  // The mapper needs it whole.
  void read_draft(Job& job) {
    const Timed timed{job.summary.seconds.load_draft};
    io::InputWarnings endings;
    scan_source(inputs_.draft, inputs_.reference, job.budget, request_.threads(), job.store,
                endings, [&](const ScannedSequence& scanned) {
                  job.budget.borrow(scanned.scan_bytes(), "reading its longest sequence");
                  const Sequence& text = scanned.text;
                  PolishedSequence& contig = draft_.emplace_back();
                  contig.target = std::ssize(draft_) - 1;
                  contig.name = scanned.name;
                  contig.draft_length = text.length;
                  contig.bases.resize(text.length);
                  text.bases.read(0, contig.bases);
                  contig.qualities.resize(text.has_qualities ? text.length : 0);
                  text.qualities.read(0, contig.qualities);
                });
    if (const auto text = endings.text()) job.summary.warnings.push_back(*text);
  }

  void add_targets(Job& job, JobBuilder& builder) const {
    std::vector<PolishSequence> targets;
    targets.reserve(draft_.size());
    std::int64_t bytes = 0;
    for (const PolishedSequence& contig : draft_) {
      targets.push_back({contig.name, contig.bases, contig.qualities});
      bytes +=
          std::ssize(contig.bases) + std::ssize(contig.qualities) + std::int64_t{sizeof contig};
    }
    job.budget.take(bytes * (request_.options.rounds > 1 ? 2 : 1), "the draft");
    io::InputWarnings none;
    load_draft(job, builder, {{.names = {job.names.draft}}, targets}, "", 1, none);
    builder.begin_overlaps(request_.share(), true, "index");
  }

  std::string preset(const InputNames& names) {
    std::string& chosen = request_.options.preset;
    const ReadBatch* const first = reads_.batch(0);
    if (first == nullptr) names.fail(names.reads, " has no reads");
    if (chosen.empty()) chosen = choose_preset(*first).value_or("");
    if (!chosen.empty()) return chosen;
    names.fail("the sequences in ", names.reads,
               " are short, and gbio maps only long reads; map them with ",
               "minimap2 -ax sr or bwa, and give --alignments. For short nanopore or PacBio reads, "
               "give --preset");
  }

  template <class Visit>
  void for_each_read(const Visit& visit) {
    for (std::size_t index = 0; const ReadBatch* batch = reads_.batch(index); ++index) {
      for (const StoredRead& read : batch->reads) visit(read);
    }
  }

  void add_reads(Job& job, JobBuilder& builder, const std::vector<MappedOverlap>& overlaps) {
    const Timed timed{job.summary.seconds.load_reads};
    if (overlaps.empty() && !job.budget.is_overdrawn()) {
      job.names.fail("no read of ", job.names.reads, " maps to ", job.names.draft,
                     " with the preset ", job.summary.preset);
    }
    job.budget.take(std::ssize(overlaps) * std::int64_t{sizeof(MappedOverlap)}, "the overlaps");
    std::vector<std::size_t> hashes;
    auto next = overlaps.begin();
    for_each_read([&](const StoredRead& read) {
      job.budget.take(std::int64_t{sizeof read + sizeof hashes[0]} + std::ssize(read.name),
                      "the index of the reads");
      for (; next != overlaps.end() && next->overlap.read == std::ssize(hashes); ++next) {
        // racon does not look at this.
        const std::uint8_t traits = next->is_secondary && job.is_accurate() ? io::kSecondary : 0;
        add_numbered_overlap(builder, next->overlap, read.text.length, traits,
                             next - overlaps.begin());
      }
      hashes.push_back(read.name.empty() ? hashes.size()
                                         : std::hash<std::string>{}(read.name) ^ read.text.length);
    });
    job.budget.borrow(reads_.scan_bytes(), "reading its longest sequence");
    for_each_read([&](const StoredRead& read) {
      if (Sequence* kept =
              builder.add_read(is_a_target(job, builder, read) ? read.name : "", read.text))
        *kept = read.text;
    });
    if (const auto text = reads_.warning()) job.summary.warnings.push_back(*text);
    warn_of_copies(job, hashes);
    builder.finish();
  }

  // As in racon, such a read does not correct itself. Any other is a read, whatever its name.
  static bool is_a_target(const Job& job, const JobBuilder& builder, const StoredRead& read) {
    const std::int32_t index = builder.target_named(read.name);
    return index >= 0 && job.targets[index].sequence.has_qualities == read.text.has_qualities &&
           have_same_bases(job.targets[index].sequence, read.text);
  }

  static void warn_of_copies(Job& job, std::vector<std::size_t>& hashes) {
    std::ranges::sort(hashes);
    const auto copies = hashes.end() - std::unique(hashes.begin(), hashes.end());
    if (copies == 0) return;
    job.summary.warnings.push_back(concat("of the reads in ", job.names.reads, ", ", copies,
                                          " have the name and the length of an earlier one, so a "
                                          "read may count twice; remove the copies"));
  }

  void trace_to_first_draft(int round, PolishedSequence& result) {
    PolishedSequence& before = draft_[result.target];
    result.target = before.target;
    result.draft_length = before.draft_length;
    if (round == 1 || !request_.options.changes) return;
    result.changes = compose(std::move(before.changes), before.bases, std::move(result.changes));
  }

  // Only the first process has the results.
  void share_draft(Peers& peers) {
    std::string text;
    for (const PolishedSequence& contig : draft_)
      text.append(contig.name + '\n').append(contig.bases) += '\n';
    peers.broadcast(text);
    if (peers.share().index == 0) return;
    for (std::size_t begin = 0; begin < text.size();) {
      PolishedSequence& contig = draft_.emplace_back();
      for (std::string* line : {&contig.name, &contig.bases}) {
        *line = text.substr(begin, text.find('\n', begin) - begin);
        begin += line->size() + 1;
      }
    }
  }

  Request& request_;
  const Inputs& inputs_;

  ReadSet reads_;
  std::vector<PolishedSequence> draft_;  // Of this round. Changes lead to it from the first.
};

}  // namespace

PolishSummary polish_reads_form(Request& request, const Inputs& inputs, const PolishSink& sink) {
  return Rounds{request, inputs}.run(sink);
}

}  // namespace gbio::detail::polish
