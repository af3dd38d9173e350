#include "tests/poa/spoa_reference.hpp"

#include <algorithm>
#include <array>
#include <spoa/spoa.hpp>
#include <stdexcept>

namespace gbio::test {
namespace {

// libspoa indexes a table by signed char, and writes gaps as '-', so it is given other bytes.
class Alphabet {
 public:
  std::string encode(std::string_view bases) {
    std::string codes(bases);
    for (char& base : codes) {
      char& code = codes_[static_cast<unsigned char>(base)];
      if (code == 0) {
        if (bases_.size() == '-') bases_ += '-';
        if (bases_.size() > INT8_MAX) throw std::length_error("too many different bases");
        code = static_cast<char>(bases_.size());
        bases_ += base;
      }
      base = code;
    }
    return codes;
  }

  std::string decode(std::string codes) const {
    for (char& code : codes) code = code == '-' ? '-' : bases_[code];
    return codes;
  }

 private:
  std::array<char, 256> codes_{};
  std::string bases_ = " ";
};

std::vector<std::uint32_t> weights_of(const PoaSequence& sequence) {
  if (!sequence.weights.empty()) return {sequence.weights.begin(), sequence.weights.end()};
  std::vector<std::uint32_t> weights(sequence.bases.size(), sequence.weight);
  for (std::size_t i = 0; i < sequence.qualities.size(); ++i)
    weights[i] = sequence.qualities[i] - 33;
  return weights;
}

void trim(SpoaResult& result) {
  auto& coverage = result.coverage;
  const auto covered = [&](std::int64_t count) { return count >= (result.sequences_used - 1) / 2; };
  const auto first = std::find_if(coverage.begin(), coverage.end(), covered);
  const auto last = std::find_if(coverage.rbegin(), coverage.rend(), covered).base();
  if (last - first < 2) return;
  result.consensus = result.consensus.substr(first - coverage.begin(), last - first);
  coverage = std::vector<std::uint32_t>(first, last);
}

spoa::AlignmentType type_of(PoaMode mode) {
  if (mode == PoaMode::global) return spoa::AlignmentType::kNW;
  return mode == PoaMode::local ? spoa::AlignmentType::kSW : spoa::AlignmentType::kOV;
}

}  // namespace

SpoaReference::SpoaReference(const PoaOptions& options) : options_(options) {
  const PoaScores& scores = options.scores;
  const int extend = scores.extend.value_or(scores.gap);
  engine_ = spoa::AlignmentEngine::Create(type_of(options.mode), scores.match, scores.mismatch,
                                          scores.gap, extend, scores.gap2.value_or(scores.gap),
                                          scores.extend2.value_or(extend));
}

SpoaReference::~SpoaReference() = default;

SpoaResult SpoaReference::solve(const PoaWindow& window) {
  PoaWindow used = window;
  std::erase_if(used, [](const PoaSequence& sequence) { return sequence.bases.empty(); });
  if (options_.max_depth > 0 && std::ssize(used) > options_.max_depth) {
    used.resize(options_.max_depth + 1);
  }
  const bool backbone_alone = !options_.plain && used.size() < 3;
  if (backbone_alone) used.resize(1);

  SpoaResult result{.sequences_used = std::ssize(used)};
  Alphabet alphabet;
  spoa::Graph graph;
  for (const PoaSequence& sequence : used) {
    const std::string codes = alphabet.encode(sequence.bases);
    const auto align_to = [&](const spoa::Graph& target) {
      result.cells += std::ssize(target.nodes()) * std::ssize(codes);
      return engine_->Align(codes, target);
    };
    const auto length = static_cast<std::int32_t>(used[0].bases.size());
    const std::int32_t first = sequence.span.begin;
    const std::int32_t last = (sequence.span.end == 0 ? length : sequence.span.end) - 1;
    spoa::Alignment alignment;
    if (options_.plain || graph.nodes().empty() ||
        (first < length / 100 && last > length - length / 100)) {
      alignment = align_to(graph);
    } else {
      std::vector<const spoa::Graph::Node*> origin;
      const spoa::Graph part = graph.Subgraph(first, last, &origin);
      alignment = align_to(part);
      part.UpdateAlignment(origin, &alignment);
    }
    // libspoa refuses an alignment that pairs no base, which gbio takes for an empty one.
    const auto has_base = [](const auto& pair) { return pair.second != -1; };
    if (std::none_of(alignment.begin(), alignment.end(), has_base)) alignment.clear();
    graph.AddAlignment(alignment, codes, weights_of(sequence));
  }

  if (backbone_alone) {
    result.consensus = used[0].bases;
    result.coverage.assign(result.consensus.size(), 1);
    if (options_.graph) result.msa.assign(2, result.consensus);
    return result;
  }
  result.consensus = alphabet.decode(graph.GenerateConsensus(&result.coverage));
  if (options_.trim) trim(result);
  if (options_.graph) {
    for (const std::string& row : graph.GenerateMultipleSequenceAlignment(true)) {
      result.msa.push_back(alphabet.decode(row));
    }
  }
  return result;
}

}  // namespace gbio::test
