// gbio align: queries and targets in, an alignment for each pair out.

#include <memory>
#include <sstream>

#include "host/choice/align_cost.hpp"
#include "host/cli/align_report.hpp"
#include "host/cli/backend.hpp"
#include "host/cli/terminal.hpp"
#include "host/io/error.hpp"
#include "host/io/output.hpp"
#include "host/io/paths.hpp"
#include "host/io/sequence_files.hpp"
#include "host/runtime/in_order.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::cli {
namespace {

// Each in the order of its enumeration.
const std::vector<std::string> kModes{"global", "local", "extend"};
const std::vector<std::string> kTies{"parasail", "left", "right"};
const std::vector<std::string> kResults{"scores", "intervals", "cigars"};
const std::vector<std::string> kFormats{"table", "sam", "view"};

template <class Enum>
Enum named(const std::vector<std::string>& names, const std::string& name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

FreeEnds parse_free_ends(const std::string& list) {
  FreeEnds ends;
  std::istringstream words{list};
  for (std::string word; std::getline(words, word, ',');) {
    bool* const end = word == "qb"   ? &ends.query_begin
                      : word == "qe" ? &ends.query_end
                      : word == "tb" ? &ends.target_begin
                      : word == "te" ? &ends.target_end
                                     : nullptr;
    if (end == nullptr) throw Error("--free-ends: " + io::quote(word) + " is not qb, qe, tb or te");
    *end = true;
  }
  return ends;
}

struct Arguments {
  std::string queries, targets, reference;
  std::string output = "-";
  std::string mode = kModes.front(), ties = kTies.front();
  std::string results = kResults.back(), format = kFormats.front();
  std::string free_ends, matrix, cigar;
  std::optional<int> match, mismatch, other;
  AlignOptions numbers;
  bool all = false;
  DeviceChoice where;

  AlignOptions options() const {
    if (!matrix.empty() && (match || mismatch || other)) {
      throw Error("--matrix does not go with --match, --mismatch or --other");
    }
    AlignOptions options = numbers;
    options.mode = named<AlignMode>(kModes, mode);
    options.ties = named<AlignTies>(kTies, ties);
    options.free_ends = parse_free_ends(free_ends);
    options.matrix = matrix.empty() ? ScoreMatrix::dna(match.value_or(2), mismatch.value_or(-4),
                                                       other.value_or(0))
                                    : ScoreMatrix::load(matrix);
    align_batch(Context{Device::cpu(1)}, {}, {}, options);  // Refuses them before anything is read.
    return options;
  }

  ReportStyle style() const {
    const ReportStyle style{named<AlignFormat>(kFormats, format),
                            named<AlignOutput>(kResults, results),
                            cigar.empty() ? ties != "parasail" : cigar == "m", all};
    if (style.format != AlignFormat::table && style.output != AlignOutput::cigars) {
      throw Error("--format " + format + " needs CIGARs, so it does not go with --results " +
                  results);
    }
    return style;
  }
};

void warn_of_options(const Arguments& arguments, const AlignOptions& options) {
  if (arguments.matrix.empty()) {
    warn_of_scores(options.matrix.score('A', 'A'), options.matrix.score('A', 'C'));
  }
  if (options.gap2 && (options.gap >= options.extend || options.gap2 >= options.gap ||
                       options.extend2 <= options.extend)) {
    warn("--gap2 and --extend2 have no effect; they need gap2 < gap < extend < extend2");
  }
}

// Some queries, each with `per_query` pairs.
struct PairBatch {
  RecordSet queries;
  std::shared_ptr<RecordSet> targets;
  std::int64_t per_query = 1;
  std::vector<std::int64_t> target_of;  // For each pair.
  std::vector<TextRange> query_ranges, target_ranges;
  JobCost cost;
};

// A quarter of RNA is U, and most of a protein is none of these.
bool looks_like_dna(std::string_view text) {
  text = text.substr(0, 1 << 16);
  const auto others = std::ranges::count_if(text, [](char byte) {
    return std::string_view{"ACGTNacgtn"}.find(byte) == std::string_view::npos;
  });
  return others <= std::ssize(text) / 8;
}

// Streams the queries, and the targets too unless all of them are needed at once.
class PairReader {
 public:
  PairReader(const Arguments& arguments, const AlignOptions& options, const ReportStyle& style,
             int threads)
      : arguments_(arguments),
        options_(options),
        style_(style),
        queries_({arguments.queries}, threads, arguments.reference, kAlignMaxLength),
        targets_({arguments.targets}, threads, arguments.reference, kAlignMaxLength) {
    if (!arguments.all && style.format != AlignFormat::sam) return;
    all_targets_ = std::make_shared<RecordSet>();
    while (targets_.next(record_)) all_targets_->add(record_);
  }

  const RecordSet& all_targets() const { return *all_targets_; }

  std::optional<PairBatch> next() {
    constexpr std::int64_t kMostPairs = 1 << 19;
    constexpr std::int64_t kMostBytes = 1 << 27;
    PairBatch batch{.targets = all_targets_ ? all_targets_ : std::make_shared<RecordSet>(),
                    .per_query = arguments_.all ? all_targets_->size() : 1};
    // The bytes are those of each pair, since its CIGAR may be as long even if it shares them.
    for (std::int64_t bytes = 0;
         !ended_ && std::ssize(batch.target_of) < kMostPairs && bytes < kMostBytes;) {
      if (!read_query(batch)) break;
      bytes += std::ssize(record_.name);
      for (std::int64_t pair = 0; pair < batch.per_query; ++pair) {
        bytes += add_pair(batch, arguments_.all ? pair : next_target(batch));
      }
    }
    if (batch.queries.size() == 0) return std::nullopt;
    if (batch.queries.size() == read_) starts_like_dna_ = looks_like_dna(batch.queries.text());
    return batch;
  }

  void say_warnings() const {
    warn(queries_.warnings());
    warn(targets_.warnings());
    if (!starts_like_dna_ && arguments_.matrix.empty()) {
      warn(arguments_.queries +
           " does not look like DNA, and only A, C, G and T can match; for protein or RNA, add "
           "--matrix BLOSUM62 or --matrix EDNAFULL");
    }
  }

 private:
  bool read_query(PairBatch& batch) {
    ended_ = !queries_.next(record_);
    if (ended_) {
      if (arguments_.all) return false;
      const std::int64_t targets =
          all_targets_ ? all_targets_->size() : read_ + count_rest(targets_);
      if (targets != read_) refuse_counts(read_, targets);
      return false;
    }
    if (style_.format == AlignFormat::sam && !is_sam_query_name(record_.name)) {
      queries_.fail("SAM does not allow this name for a read");
    }
    batch.queries.add(record_);
    ++read_;
    return true;
  }

  std::int64_t next_target(PairBatch& batch) {
    if (all_targets_ ? read_ > all_targets_->size() : !targets_.next(record_)) {
      refuse_counts(read_ + count_rest(queries_), read_ - 1);
    }
    if (all_targets_) return read_ - 1;
    batch.targets->add(record_);
    return batch.targets->size() - 1;
  }

  // Returns its bases.
  std::int64_t add_pair(PairBatch& batch, std::int64_t target) const {
    batch.target_of.push_back(target);
    const auto rows =
        batch.query_ranges.emplace_back(batch.queries.range(batch.queries.size() - 1)).length;
    const auto columns = batch.target_ranges.emplace_back(batch.targets->range(target)).length;
    batch.cost += detail::align_cost(rows, columns, options_, style_.output);
    return rows + columns;
  }

  std::int64_t count_rest(io::SequenceFiles& files) {
    std::int64_t count = 0;
    while (files.next(record_)) ++count;
    return count;
  }

  [[noreturn]] void refuse_counts(std::int64_t queries, std::int64_t targets) const {
    throw FileError(detail::concat(arguments_.queries, " has ", counted(queries, "record"),
                                   ", but ", arguments_.targets, " has ", grouped(targets),
                                   "; to align every query to every target, add --all"));
  }

  const Arguments& arguments_;
  const AlignOptions& options_;
  const ReportStyle& style_;
  io::SequenceFiles queries_, targets_;
  std::shared_ptr<RecordSet> all_targets_;
  io::Record record_;
  std::int64_t read_ = 0;
  bool ended_ = false;
  bool starts_like_dna_ = true;
};

struct BatchReport {
  std::vector<std::string> texts;
  std::vector<std::string> left_out;  // The pairs that exceed the budget.
  std::int64_t pairs = 0;
  std::int64_t stopped = 0;
};

BatchReport report_on(const PairBatch& batch, const Alignments& results, const ReportStyle& style,
                      int threads) {
  BatchReport report{.pairs = std::ssize(results.scores),
                     .stopped = std::ranges::count(results.status, kAlignStopped)};
  std::vector<std::int64_t> best(batch.queries.size(), -1);
  for (std::int64_t pair = 0; pair < report.pairs; ++pair) {
    const std::int64_t query = pair / batch.per_query;
    if (results.status[pair] == kAlignOverBudget) {
      report.left_out.push_back(io::quote(batch.queries.name(query)) + " against " +
                                io::quote(batch.targets->name(batch.target_of[pair])));
    } else if (best[query] < 0 || results.scores[pair] > results.scores[best[query]]) {
      best[query] = pair;
    }
  }
  const std::int64_t parts = std::min<std::int64_t>(report.pairs / 64 + 1, 4 * threads);
  report.texts.resize(parts);
  detail::parallel_for(threads, parts, [&](int, std::int64_t part) {
    std::string text;
    for (auto pair = report.pairs * part / parts; pair < report.pairs * (part + 1) / parts;
         ++pair) {
      if (results.status[pair] == kAlignOverBudget) continue;
      const std::int64_t query = pair / batch.per_query;
      append_report(style,
                    {batch.queries, *batch.targets, query, batch.target_of[pair], results,
                     static_cast<std::size_t>(pair), pair != best[query]},
                    text);
    }
    report.texts[part] = std::move(text);
  });
  return report;
}

void run(const Arguments& arguments) {
  const AlignOptions options = arguments.options();
  const ReportStyle style = arguments.style();
  io::check_pipes({arguments.queries, arguments.targets});
  std::vector<std::string> inputs = expand_folders({arguments.queries, arguments.targets});
  inputs.insert(inputs.end(), {arguments.reference, arguments.matrix});
  io::check_outputs(inputs, {arguments.output});
  check_suffix(arguments.output, style.format == AlignFormat::sam     ? ".sam"
                                 : style.format == AlignFormat::table ? ".tsv"
                                                                      : ".txt");
  warn_of_options(arguments, options);
  Progress progress;
  Placement placement{arguments.where};
  io::Output output{arguments.output};
  PairReader reader{arguments, options, style, placement.threads()};
  if (style.format == AlignFormat::sam)
    output.write(sam_header(reader.all_targets(), arguments.targets));

  struct Placed {
    Context ctx;
    PairBatch batch;
  };
  BatchReport total;
  // One worker reads while the other aligns.
  detail::run_in_order(
      2,
      [&]() -> std::optional<Placed> {
        std::optional<PairBatch> batch = reader.next();
        if (!batch) return std::nullopt;
        return Placed{placement.context_for(batch->cost), std::move(*batch)};
      },
      [&](int, const Placed& work) {
        const PairBatch& batch = work.batch;
        const Alignments results =
            align_batch(work.ctx, {batch.queries.text(), batch.query_ranges},
                        {batch.targets->text(), batch.target_ranges}, options, style.output);
        return report_on(batch, results, style, work.ctx.device().threads());
      },
      [&](const BatchReport& report) {
        progress.clear();
        for (const std::string& text : report.texts) output.write(text);
        output.flush();
        for (const std::string& pair : report.left_out) {
          say("gbio: error: ", total.left_out.emplace_back(pair),
              " needs more than the memory budget");
        }
        total.pairs += report.pairs;
        total.stopped += report.stopped;
        progress.show(counted(total.pairs, "pair"));
      });
  progress.clear();
  reader.say_warnings();
  if (!total.left_out.empty()) {
    throw Error(counted(std::ssize(total.left_out), "pair") +
                " could not be aligned; raise --memory");
  }
  output.finish();
  if (total.pairs == 0) warn("an input has no sequence, so there is no result");
  say("gbio align: ", counted(total.pairs, "pair"), " in ", fixed(progress.seconds(), 2), " s on ",
      placement.describe(),
      total.stopped > 0 ? "; the band or z-drop stopped " + grouped(total.stopped) : "");
}

}  // namespace

void add_align(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  AlignOptions& numbers = arguments->numbers;
  Command command = gbio.subcommand("align", "Align pairs of sequences, as parasail or ksw2 does");
  command.option("QUERIES", &arguments->queries, "Sequences; - is standard input").required();
  command.option("TARGETS", &arguments->targets, "One sequence for each query").required();
  command.flag("--all", &arguments->all, "Align every query to every target");
  command.option("--mode", &arguments->mode, "Which parts must be aligned").one_of(kModes);
  command.option("--free-ends", &arguments->free_ends,
                 "Ends that global mode may leave out: any of qb,qe,tb,te");
  command.option("--ties", &arguments->ties, "Choose among equal paths as parasail, or as ksw2")
      .one_of(kTies);
  command.option("--match", &arguments->match, "Score of equal bases; 2 by default")
      .range(-128, 127);
  command.option("--mismatch", &arguments->mismatch, "Score of unequal bases; -4 by default")
      .range(-128, 127);
  command.option("--other", &arguments->other, "Score of all but A, C, G and T; 0 by default")
      .range(-128, 127);
  command.option("--matrix", &arguments->matrix,
                 "Scores by a name such as BLOSUM62, or a file in NCBI's format");
  command.option("--gap", &numbers.gap, "Score of a gap's first base").range(-128, 0);
  command.option("--extend", &numbers.extend, "Score of each further base").range(-128, 0);
  command.option("--gap2", &numbers.gap2, "The same as --gap, for long gaps").range(-128, 0);
  command.option("--extend2", &numbers.extend2, "The same as --extend, for long gaps")
      .range(-128, 0);
  command.option("--band", &numbers.band, "The furthest that a path may stray from the diagonal");
  command.option("--zdrop", &numbers.zdrop, "Stop once the score falls by more than this");
  command.option("--end-bonus", &numbers.end_bonus,
                 "What an extension may lose to reach the query's end");
  command.option("--results", &arguments->results, "How much to compute").one_of(kResults);
  command.option("--format", &arguments->format, "A view is for people to read").one_of(kFormats);
  command
      .option("--cigar", &arguments->cigar,
              "Write = and X, or M; by default as the program of --ties does")
      .one_of({"eqx", "m"});
  command.option("-o,--output", &arguments->output, "Output file, which appears when complete");
  command
      .option("--memory", &numbers.memory_budget,
              "Memory budget on the device, as in 8G; 0 chooses one")
      .with_units(1024);
  declare_reference(command, arguments->reference);
  arguments->where.declare(command);
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace gbio::cli
