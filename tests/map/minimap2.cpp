#include "tests/map/minimap2.hpp"

#include <minimap.h>

#include <cstdlib>
#include <cstring>

// Debian exports these, but leaves out headers that their own header needs.
extern "C" {
struct Minimap2Text {
  std::size_t length, capacity;
  char* bytes;
};
struct Minimap2Read {
  int length, number;
  const char *name, *bases, *qualities, *comment;
};
void mm_sketch(void*, const char*, int, int, int, std::uint32_t, int, mm128_v*);
const std::uint64_t* mm_idx_get(const mm_idx_t*, std::uint64_t, int*);
void radix_sort_128x(mm128_t*, mm128_t*);
mm128_t* mg_lchain_dp(int, int, int, int, int, int, int, float, float, int, int, std::int64_t,
                      mm128_t*, int*, std::uint64_t**, void*);
mm128_t* mg_lchain_rmq(int, int, int, int, int, int, int, float, float, std::int64_t, mm128_t*,
                       int*, std::uint64_t**, void*);
void mm_write_paf3(Minimap2Text*, const mm_idx_t*, const Minimap2Read*, const mm_reg1_t*, void*,
                   std::int64_t, int);
}

namespace gbio::test {
namespace {

std::vector<WordPair> take_pairs(mm128_t* items, std::size_t count) {
  std::vector<WordPair> pairs(count);
  for (std::size_t index = 0; index < count; ++index)
    pairs[index] = {items[index].x, items[index].y};
  std::free(items);
  return pairs;
}

}  // namespace

std::vector<WordPair> minimap2_minimizers(const std::string& bases, int sequence,
                                          const SketchOptions& options) {
  mm128_v found{};
  if (bases.empty()) return {};
  mm_sketch(nullptr, bases.data(), static_cast<int>(bases.size()), options.w, options.k, sequence,
            options.compress_homopolymers ? 1 : 0, &found);
  return take_pairs(found.a, found.n);
}

ChainedAnchors minimap2_chains(std::vector<WordPair> anchors, int k, const ChainOptions& options,
                               bool second_round) {
  if (anchors.empty()) return {};
  const std::int64_t count = std::ssize(anchors);
  auto* items = static_cast<mm128_t*>(std::malloc(count * sizeof(mm128_t)));  // It frees them.
  std::memcpy(items, anchors.data(), count * sizeof(mm128_t));
  radix_sort_128x(items, items + count);
  const auto weight = static_cast<float>(0.8F * 0.01 * k);
  int chains = 0;
  std::uint64_t* summaries = nullptr;
  items = second_round
              ? mg_lchain_rmq(options.max_gap, 1000, options.long_band, options.max_skip, 100'000,
                              options.min_anchors, options.min_score, weight, 0, count, items,
                              &chains, &summaries, nullptr)
              : mg_lchain_dp(options.max_gap, options.max_gap, options.band, options.max_skip,
                             options.max_scan, options.min_anchors, options.min_score, weight, 0, 0,
                             1, count, items, &chains, &summaries, nullptr);
  ChainedAnchors result;
  std::size_t total = 0;
  for (const std::uint64_t summary : Span{summaries, chains}) {
    result.scores_and_counts.push_back(
        {static_cast<int>(summary >> 32), static_cast<int>(summary)});
    total += result.scores_and_counts.back()[1];
  }
  std::free(summaries);
  result.anchors = take_pairs(items, total);
  return result;
}

struct Minimap2::State {
  mm_mapopt_t options;
  mm_idx_t* index;
  mm_tbuf_t* buffer = mm_tbuf_init();
};

Minimap2::Minimap2(Span<const NamedSequence> targets, const MapOptions& options)
    : state_(std::make_unique<State>()) {
  std::vector<std::string> texts;
  texts.reserve(2 * targets.size());
  std::vector<const char*> names, bases;
  for (const NamedSequence& target : targets) {
    names.push_back(texts.emplace_back(target.name).c_str());
    bases.push_back(texts.emplace_back(target.bases).c_str());
  }
  mm_idxopt_t unused;
  mm_mapopt_t& theirs = state_->options;
  mm_set_opt(nullptr, &unused, &theirs);
  if (options.all_pairs) mm_set_opt("ava-ont", &unused, &theirs);
  if (options.both_ways) theirs.flag &= ~MM_F_NO_DUAL;
  if (!options.chain.long_join) theirs.flag |= MM_F_NO_LJOIN;
  theirs.max_gap = options.chain.max_gap;
  theirs.bw = options.chain.band;
  theirs.bw_long = options.chain.long_band;
  theirs.min_chain_score = options.chain.min_score;
  theirs.min_cnt = options.chain.min_anchors;
  theirs.max_chain_skip = options.chain.max_skip;
  theirs.max_chain_iter = options.chain.max_scan;
  theirs.mid_occ_frac = options.frequent_share;
  theirs.min_mid_occ = options.least_cutoff;
  theirs.max_mid_occ = options.greatest_cutoff;
  theirs.mid_occ = options.cutoff;
  theirs.occ_dist = options.seed_spacing;
  theirs.mask_level = options.mask_level;
  theirs.pri_ratio = options.secondary_ratio;
  theirs.best_n = options.max_secondaries;
  theirs.seed = options.seed;
  state_->index =
      mm_idx_str(options.sketch.w, options.sketch.k, options.sketch.compress_homopolymers ? 1 : 0,
                 8, static_cast<int>(names.size()), bases.data(), names.data());
  mm_mapopt_update(&theirs, state_->index);
}

Minimap2::~Minimap2() {
  mm_tbuf_destroy(state_->buffer);
  mm_idx_destroy(state_->index);
}

int Minimap2::cutoff() const { return state_->options.mid_occ; }

std::vector<std::uint64_t> Minimap2::places(std::uint64_t hash) const {
  int count = 0;
  const std::uint64_t* const first = mm_idx_get(state_->index, hash, &count);
  return {first, first + count};
}

std::string Minimap2::paf(const NamedSequence& read) const {
  const std::string name{read.name};
  const Minimap2Read theirs{.length = static_cast<int>(read.bases.size()), .name = name.c_str()};
  // The buffer is opaque. It starts with a pointer, and then the read's length of repeats.
  int* const repeat_length = reinterpret_cast<int*>(reinterpret_cast<void**>(state_->buffer) + 1);
  *repeat_length = 0;
  int count = 0;
  mm_reg1_t* const hits = mm_map(state_->index, theirs.length, read.bases.data(), &count,
                                 state_->buffer, &state_->options, theirs.name);
  std::string lines;
  Minimap2Text line{};
  for (int hit = 0; hit < std::max(count, 1); ++hit) {
    mm_write_paf3(&line, state_->index, &theirs, count > 0 ? hits + hit : nullptr, nullptr,
                  state_->options.flag, *repeat_length);
    lines.append(line.bytes, line.length) += '\n';
  }
  std::free(line.bytes);
  std::free(hits);
  return lines;
}

}  // namespace gbio::test
