// gbio compare: how far results are from the truth.

#include <algorithm>
#include <map>
#include <memory>
#include <unordered_map>

#include "host/cli/distance.hpp"
#include "host/cli/terminal.hpp"
#include "host/io/bases.hpp"
#include "host/io/output.hpp"
#include "host/io/paths.hpp"
#include "host/io/sequences.hpp"
#include "host/runtime/host_limits.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::cli {
namespace {

struct Arguments {
  std::string truth;
  std::vector<std::string> results;
  int threads = 0;
};

struct Contig {
  std::string name, bases;
  std::vector<Seed> seeds;
};

struct Assembly {
  Assembly(const std::string& path, int threads) : file(io::display_name(path)) {
    io::SequenceReader reader{io::Input{path, threads}};
    for (io::Record record; reader.next(record);) {
      if (!by_name.emplace(record.name, contigs.size()).second) reader.fail("the name is repeated");
      io::to_upper_case(record.bases);
      contigs.push_back({record.name, record.bases});
    }
    if (const auto warning = reader.warning()) warn(*warning);
    detail::parallel_for(threads, std::ssize(contigs), [&](int, std::int64_t index) {
      contigs[index].seeds = find_seeds(contigs[index].bases);
    });
  }

  std::string file;
  std::vector<Contig> contigs;
  std::unordered_map<std::string, std::int64_t> by_name;
};

// A true sequence that a result could be.
struct Candidate {
  std::int64_t result, truth;
  std::int64_t score;
};

class Truth : public Assembly {
 public:
  Truth(const std::string& path, int threads) : Assembly(path, threads) {
    for (std::int64_t index = 0; index < std::ssize(contigs); ++index) {
      owners_.emplace_back(hash_of_whole(contigs[index].bases), index);
      for (const Seed& seed : contigs[index].seeds) owners_.emplace_back(seed.hash, index);
    }
    std::ranges::sort(owners_);
  }

  // Those that share seeds with it, or its name. The name decides unless another shares far more.
  std::vector<Candidate> candidates(const Contig& contig, std::int64_t index) const {
    constexpr int kMostOwners = 32;  // A seed that more have tells nothing.
    constexpr int kFewestSeeds = 2;
    std::map<std::int64_t, std::int64_t> scores;
    const auto vote = [&](std::uint64_t hash, int weight) {
      const auto first = std::ranges::lower_bound(owners_, hash, {}, &Owner::first);
      const auto last = std::ranges::upper_bound(owners_, hash, {}, &Owner::first);
      if (last - first > kMostOwners) return;
      for (auto owner = first; owner != last; ++owner) scores[owner->second] += weight;
    };
    for (const Seed& seed : contig.seeds) vote(seed.hash, 1);
    vote(hash_of_whole(contig.bases), kFewestSeeds);
    if (const auto named = by_name.find(contig.name); named != by_name.end()) {
      scores[named->second] = 2 * scores[named->second] + 2 * kFewestSeeds;
    }
    std::vector<Candidate> found;
    for (const auto& [truth, score] : scores) {
      // A repeat that it shares with some contig does not make it that contig.
      const bool is_named = contigs[truth].name == contig.name;
      const auto least = std::max<std::int64_t>(kFewestSeeds, std::ssize(contig.seeds) / 100);
      if (is_named || score >= least) found.push_back({index, truth, score});
    }
    return found;
  }

 private:
  using Owner = std::pair<std::uint64_t, std::int64_t>;

  // The same for both strands. It finds sequences that are too short or too plain for seeds.
  static std::uint64_t hash_of_whole(std::string bases) {
    const std::uint64_t forward = std::hash<std::string>{}(bases);
    io::reverse_complement(bases);
    return forward + std::hash<std::string>{}(bases);
  }

  std::vector<Owner> owners_;
};

// Gives each true sequence to one result at most, the best pairs first.
std::vector<Candidate> pair_up(const Truth& truth, const Assembly& result, int threads) {
  std::vector<std::vector<Candidate>> of_each(result.contigs.size());
  detail::parallel_for(threads, std::ssize(of_each), [&](int, std::int64_t index) {
    of_each[index] = truth.candidates(result.contigs[index], index);
  });
  std::vector<Candidate> pairs;
  for (std::size_t index = 0; index < of_each.size(); ++index) {
    const Contig& contig = result.contigs[index];
    if (of_each[index].empty() && std::ssize(contig.bases) < kSeedLength) {
      throw FileError(detail::concat(result.file, ": record ", index + 1, " (",
                                     io::quote(contig.name),
                                     "): the truth has no sequence of this "
                                     "name, and it is too short to be known by its bases"));
    }
    pairs.insert(pairs.end(), of_each[index].begin(), of_each[index].end());
  }
  std::ranges::stable_sort(pairs, std::greater{}, &Candidate::score);
  std::vector<bool> has_truth(result.contigs.size());
  std::vector<bool> has_result(truth.contigs.size());
  std::vector<Candidate> chosen;
  for (const Candidate& pair : pairs) {
    if (has_truth[pair.result] || has_result[pair.truth]) continue;
    has_truth[pair.result] = has_result[pair.truth] = true;
    chosen.push_back(pair);
  }
  return chosen;
}

std::string compare(const Truth& truth, Assembly result, int threads) {
  const std::vector<Candidate> pairs = pair_up(truth, result, threads);
  std::vector<Distance> distances(pairs.size());
  const int threads_each = std::max<int>(threads / std::max<std::size_t>(pairs.size(), 1), 1);
  detail::parallel_for(threads, std::ssize(pairs), [&](int, std::int64_t index) {
    Contig& contig = result.contigs[pairs[index].result];
    const Contig& right = truth.contigs[pairs[index].truth];
    distances[index] = measure_distance(std::move(contig.bases), contig.seeds, right.bases,
                                        right.seeds, threads_each);
  });

  std::int64_t errors = 0;
  std::int64_t bases = 0;
  std::int64_t renamed = 0;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const Contig& right = truth.contigs[pairs[index].truth];
    errors += distances[index].edits;
    bases += std::ssize(right.bases);
    renamed += result.contigs[pairs[index].result].name != right.name ? 1 : 0;
  }
  if (bases == 0) {
    throw FileError(result.file +
                    " has no bases to compare: none of its sequences has the name or " +
                    "the bases of one in " + truth.file);
  }
  const auto count = [&](auto field) { return std::ranges::count(distances, true, field); };
  const bool is_bound = count(&Distance::is_upper_bound) > 0;
  std::string line =
      detail::concat(result.file, is_bound ? ": at most " : ": ", counted(errors, "error"), " in ",
                     counted(bases, "base"), is_bound ? ", at least " : ", ",
                     fixed(100 - 100.0 * errors / bases, 4), "% accurate; ",
                     grouped(std::ranges::count(distances, 0, &Distance::edits)), " of ",
                     counted(std::ssize(pairs), "sequence"), " exact");
  const std::pair<std::int64_t, const char*> notes[] = {
      {renamed, " renamed"},
      {count(&Distance::reversed), " reversed"},
      {count(&Distance::rotated), " rotated"},
      {std::ssize(truth.contigs) - std::ssize(pairs), " absent"},
      {std::ssize(result.contigs) - std::ssize(pairs), " extra"}};
  for (const auto& [number, note] : notes) line += number > 0 ? ", " + grouped(number) + note : "";
  return line + '\n';
}

void run(const Arguments& arguments) {
  const int threads = arguments.threads > 0 ? arguments.threads : detail::usable_host_threads();
  const std::vector<std::string> results = expand_folders(arguments.results);
  std::vector<std::string> inputs = results;
  inputs.push_back(arguments.truth);
  io::check_pipes(inputs);
  io::check_outputs(inputs, {"-"});
  const Truth truth{arguments.truth, threads};
  io::Output output;
  for (const std::string& path : results) {
    output.write(compare(truth, Assembly{path, threads}, threads));
    output.flush();
  }
  output.finish();
}

}  // namespace

void add_compare(Command gbio) {
  const auto arguments = std::make_shared<Arguments>();
  Command command = gbio.subcommand("compare", "Count the edits between results and the truth");
  command.option("TRUTH", &arguments->truth, "The true sequences").required();
  command.option("RESULTS", &arguments->results, "Files of sequences, or folders of them")
      .required();
  command.option("-t,--threads", &arguments->threads, "Host threads; 0 means all").range(0, 4096);
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace gbio::cli
