// A short sequence that is being improved, with the parts of reads that cover it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gbio/sequences.hpp"
#include "host/rescore/differences.hpp"

namespace gbio::detail::rescore {

// The bases of all layers, each on the strand of its locus, and their qualities at the same
// offsets.
struct ReadText {
  Span<const char> bases;
  Span<const char> qualities;  // Empty if the reads have none.
};

// `quick` is for very many loci that have a model each. Their few errors say nothing of 5-mers, and
// edits that a clear majority of the reads contradict are not scored.
enum class Effort { thorough, quick };

struct Layer {
  TextRange text;
  std::int32_t begin, end;  // What it covers of the sequence.
  bool reverse;             // Whether it was sequenced from the other strand.
  std::int32_t first_difference = 0, differences = 0;
};

// Replaces `removed` bases of a sequence.
struct Edit {
  std::int32_t position = 0;
  std::int32_t removed = 0;
  std::string inserted;

  // The logarithm of how much likelier the reads are with it, and how many of them have a say.
  float gain = 0;
  std::int32_t reads = 0;
  // Hardly a read has it or anything near it, so enough of them defeat it without being scored.
  bool is_hopeless = false;

  std::int32_t end() const { return position + removed; }
  std::int32_t growth() const { return static_cast<std::int32_t>(inserted.size()) - removed; }
};

struct Interval {
  std::int32_t begin, end;

  std::int32_t size() const { return end - begin; }
};

// The stretch over which an edit could slide, or whose homopolymers it touches.
Interval repeat_around(std::string_view sequence, const Edit& edit);

// Moves a pure insertion or deletion as far towards `limit` as gives the same result.
void shift_left(std::string_view sequence, std::int32_t limit, Edit& edit);

struct Locus {
  std::string sequence;
  Interval core;  // Only this changes. The rest is there so that edits near its ends have flanks.
  std::vector<Layer> layers;
  std::int32_t model = 0;  // Loci with one number share their error rates, and must be adjacent.

  // Of the layers against the sequence, when they were last aligned.
  std::vector<Difference> differences = {};
  // What is to be scored, or has been.
  std::vector<Edit> edits = {};
  // For each base and for the end, the chance that it is wrong. It is empty until the locus has
  // been refined.
  std::vector<float> doubts = {};

  Alignment alignment(const Layer& layer) const {
    return {
        {differences.data() + layer.first_difference, layer.differences}, layer.begin, layer.end};
  }

  // How many layers cover each base.
  std::vector<std::int32_t> depths() const;

  // Makes edits that are in order and apart. The core, the layers' spans and the doubts move with
  // the bases, and new bases take the doubt of their place.
  void apply(Span<const Edit> accepted);
};

}  // namespace gbio::detail::rescore
