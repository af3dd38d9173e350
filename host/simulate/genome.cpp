#include "host/simulate/genome.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/bases.hpp"
#include "host/runtime/message.hpp"
#include "host/simulate/repeats.hpp"

namespace gbio::simulate {

Genome::Genome(const GenomeModel& model) : model_(model) {
  if (model.length < model.contigs) {
    detail::refuse("simulate", model.length, " bases cannot make ", model.contigs, " contigs");
  }
  for (int index = 0; index < model.contigs; ++index) {
    Random random{model.seed, ~static_cast<std::uint64_t>(index)};  // Reads count up from 0.
    Contig& contig = contigs_.emplace_back();
    contig.name = "contig" + std::to_string(index + 1);
    contig.truth = random_bases(random, (model.length + index) / model.contigs);
    if (model.repeats) add_repeats(random, contig.truth);
    contig.draft = add_noise(random, contig.truth, model.draft_error);
    contig.draft.qualities = std::string{};
  }
}

std::int64_t Genome::read_count() const {
  const double places = static_cast<double>(model_.length) / model_.read_length + model_.contigs;
  return std::llround(places * model_.coverage);
}

void Genome::append_read(std::int64_t index, std::string& fastq, std::string& paf) const {
  Random random{model_.seed, static_cast<std::uint64_t>(index)};
  const Contig& contig = contigs_[random.below(model_.contigs)];
  // A read may hang over an end and is cut there, so that the ends are covered like the rest.
  const std::int64_t length = (model_.read_length + 1) / 2 + random.below(model_.read_length);
  const std::int64_t start = random.below(std::ssize(contig.truth) + length - 1) - (length - 1);
  const std::int64_t begin = std::max<std::int64_t>(start, 0);
  const std::int64_t end = std::min<std::int64_t>(start + length, std::ssize(contig.truth));
  const std::string_view source = std::string_view{contig.truth}.substr(begin, end - begin);
  NoisyCopy read;
  while (read.bases.empty())
    read = add_noise(random, source, model_.read_error, model_.homopolymer_error);
  const bool reverse = random.chance(0.5);
  if (reverse) {
    io::reverse_complement(read.bases);
    std::reverse(read.qualities.begin(), read.qualities.end());
  }

  const std::string name = "read" + std::to_string(index + 1);
  fastq.append("@").append(name).append("\n").append(read.bases);
  fastq.append("\n+\n").append(read.qualities).append("\n");
  const std::size_t size = read.bases.size();
  paf += detail::concat(name, '\t', size, "\t0\t", size, reverse ? "\t-\t" : "\t+\t", contig.name,
                        '\t', contig.draft.bases.size(), '\t', contig.draft.offset_of(begin), '\t',
                        contig.draft.offset_of(end), '\t', size - read.insertions.size(), '\t',
                        size + read.deletions.size(), "\t60\n");
}

}  // namespace gbio::simulate
