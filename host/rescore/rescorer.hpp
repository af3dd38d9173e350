// Improving consensus sequences by scoring the edits that their reads suggest.
//
// A locus's result depends only on the loci that share its model, whatever the back end, the
// threads and the memory.
#pragma once

#include <cstddef>
#include <functional>

#include "gbio/align.hpp"
#include "gbio/context.hpp"
#include "host/rescore/error_model.hpp"

namespace gbio::detail::rescore {

// Aligns stretches of the reads' text to other sequences.
using Aligner =
    std::function<EditAlignments(Span<const TextRange> reads, const SequenceBatch& targets)>;

class Rescorer {
 public:
  // `memory_budget` is as for `run_batch`.
  Rescorer(Context ctx, const ReadText& text, Aligner aligner, Span<Locus> loci,
           std::size_t memory_budget, Effort effort = Effort::thorough)
      : ctx_(std::move(ctx)),
        text_(text),
        aligner_(std::move(aligner)),
        loci_(loci),
        budget_(memory_budget),
        effort_(effort) {}

  // Learns the models, and makes the edits that gain, in a few rounds. The loci end up aligned, and
  // with their doubts.
  void refine();

  // Sets the gains of the edits that the caller has put into the refined loci.
  void score_own_edits();

  // The alignments and HMM pairs for which a GPU had no room.
  std::int64_t left_to_cpu() const { return left_to_cpu_; }

 private:
  std::vector<Locus*> all_loci() const;
  void align(const std::vector<Locus*>& loci);
  void learn();
  void score(const std::vector<Locus*>& loci);
  void count_cpu_work(std::int64_t count) {
    left_to_cpu_ += ctx_.backend() == Backend::gpu ? count : 0;
  }

  Context ctx_;
  ReadText text_;
  Aligner aligner_;
  Span<Locus> loci_;
  std::size_t budget_;
  Effort effort_;
  std::vector<ErrorModel> models_;
  std::int64_t left_to_cpu_ = 0;
};

// The chance that an edit with this gain is right.
float chance_of(float gain);

// A chance of error as a Phred+33 byte.
char quality_of(float doubt);

}  // namespace gbio::detail::rescore
