// A simulated polishing job: a genome, a draft of it, reads, and their overlaps with the draft.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/simulate/noise.hpp"

namespace gbio::simulate {

struct GenomeModel {
  std::int64_t length = 1'000'000;  // Of all contigs together.
  int contigs = 1;
  double coverage = 30;
  int read_length = 10'000;  // The mean; lengths are uniform from half of it to one and a half.
  double read_error = 0.08;
  double draft_error = 0.02;
  bool repeats = false;  // As `add_repeats` makes them, in each contig.
  std::uint64_t seed = 1;
  double homopolymer_error = 0;  // The `slip` of the reads.
};

struct Contig {
  std::string name;
  std::string truth;
  NoisyCopy draft;
};

class Genome {
 public:
  explicit Genome(const GenomeModel& model);

  const std::vector<Contig>& contigs() const { return contigs_; }
  std::int64_t read_count() const;
  // Appends read `index` as FASTQ, and where it came from as PAF. Any thread may call it.
  void append_read(std::int64_t index, std::string& fastq, std::string& paf) const;

 private:
  GenomeModel model_;
  std::vector<Contig> contigs_;
};

}  // namespace gbio::simulate
