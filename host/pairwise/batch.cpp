// align_batch: pairs from host memory, through the batch engine.
#include "host/runtime/batch.hpp"

#include <numeric>
#include <utility>

#include "host/pairwise/cpu/aligner.hpp"
#include "host/pairwise/launch.hpp"
#include "host/pairwise/options.hpp"
#include "host/runtime/huge_pages.hpp"
#include "host/runtime/operands.hpp"

namespace gbio {
namespace detail::pairwise {
namespace {

// The queries or the targets of a block. If they share or nearly fill a stretch of the text, that
// is copied as it is.
struct Side {
  std::int64_t begin = INT64_MAX;
  std::int64_t end = 0;
  std::int64_t bases = 0;
  std::int64_t longest = 1;
  bool repeats = false;  // It is the same stretch as in the block before, whose copy may serve.

  void add(const TextRange& range) {
    begin = std::min(begin, range.offset);
    end = std::max(end, range.offset + range.length);
    bases += range.length;
    longest = std::max(longest, range.length);
  }
  bool is_stretch() const { return bases > 0 && end - begin <= bases + bases / 8; }
  std::int64_t bytes() const { return is_stretch() ? end - begin : bases; }
  std::int64_t new_bytes() const { return repeats ? 0 : bytes(); }
};

// Consecutive pairs, which are one entry for the engine.
struct Block {
  std::int64_t first = 0;
  std::int64_t count = 0;
  Side sides[2];
  std::int64_t most_cigars = 0;

  std::int64_t bases() const { return sides[0].bases + sides[1].bases; }
};

// A long pair has a block to itself, so that no other shares its fate.
std::vector<Block> cut_into_blocks(const Pairs& pairs) {
  constexpr std::int64_t kMostPairs = 128;
  constexpr std::int64_t kMostBases = 1 << 15;
  std::vector<Block> blocks;
  for (std::int64_t pair = 0; pair < pairs.size(); ++pair) {
    const bool valid = pairs.is_valid(pair);
    const std::int64_t query = valid ? pairs.query(pair).size() : 0;
    const std::int64_t target = valid ? pairs.target(pair).size() : 0;
    if (blocks.empty() || blocks.back().count == kMostPairs ||
        blocks.back().bases() + query + target > kMostBases) {
      blocks.push_back({pair});
    }
    Block& block = blocks.back();
    ++block.count;
    if (!valid) continue;
    block.sides[0].add(pairs.queries.ranges[Pairs::index_in(pairs.queries, pair)]);
    block.sides[1].add(pairs.targets.ranges[Pairs::index_in(pairs.targets, pair)]);
    if (pairs.wants_cigars()) block.most_cigars += max_cigar_size(query, target);
  }
  for (std::size_t index = 1; index < blocks.size(); ++index) {
    for (const int side : {0, 1}) {
      const Side& before = blocks[index - 1].sides[side];
      Side& own = blocks[index].sides[side];
      own.repeats = own.is_stretch() && before.is_stretch() && own.begin == before.begin &&
                    own.end == before.end;
    }
  }
  return blocks;
}

// Writes all results but `cigars`, and the sizes of the CIGARs in place of their ends.
class AlignJob final : public BatchJob {
 public:
  AlignJob(const Pairs& pairs, const AlignOptions& options)
      : pairs_(pairs),
        options_(options),
        blocks_(cut_into_blocks(pairs)),
        cigars_(blocks_.size()) {}

  std::int64_t size() const { return std::ssize(blocks_); }
  CigarPieces take_cigars() { return std::move(cigars_); }

  EntrySize measure(std::int64_t index) override {
    const Block& block = blocks_[index];
    constexpr std::int64_t kStagedPerPair = 2 * sizeof(TextRange) + 32;
    return {block.bases() + kStagedPerPair * block.count,
            static_cast<std::size_t>(block.sides[0].new_bytes() + block.sides[1].new_bytes() +
                                     kStagedPerPair * block.count),
            static_cast<std::size_t>(4 * block.most_cigars) +
                fixed_scratch(block.count, block.most_cigars)};
  }

  // A chunk must fill the GPU by itself, or its warps take fewer pairs than they have room for.
  ClassNeeds prepare(const Context& ctx, int, Entries, std::size_t) override {
    return {.in_flight = 32 * ctx.info().multiprocessors, .most_lanes = 4};
  }
  bool keeps_order() const override { return true; }

  bool give_up(std::int64_t index, std::size_t) override {
    const Block& block = blocks_[index];
    for (std::int64_t pair = block.first; pair < block.first + block.count; ++pair) {
      pairs_.results.status[pair] = pairs_.is_valid(pair) ? kAlignOverBudget : kBadEntry;
    }
    return true;
  }

  void run(Chunk& chunk) override {
    Lane& lane = chunk.lane;
    std::vector<Extents> starts{{}};
    for (const std::int64_t index : chunk.entries) {
      starts.push_back(starts.back().after(blocks_[index]));
    }
    const Extents& all = starts.back();

    const Staged<char> texts[] = {lane.input<char>(all.bytes[0]), lane.input<char>(all.bytes[1])};
    const Staged<TextRange> ranges[] = {lane.input<TextRange>(all.pairs),
                                        lane.input<TextRange>(all.pairs)};
    const auto scores = lane.output<std::int32_t>(all.pairs);
    const auto status = lane.output<std::int32_t>(all.pairs);
    const auto intervals =
        lane.output<AlignIntervals>(pairs_.results.intervals.empty() ? 0 : all.pairs);
    const auto offsets = lane.output<std::int64_t>(pairs_.wants_cigars() ? all.pairs + 1 : 0);
    const auto cigars = lane.temporary<std::uint32_t>(all.most_cigars);
    const AlignOptions options = within_share(lane, all);

    chunk.for_each([&](std::int64_t place, std::int64_t index) {
      for (const int side : {0, 1}) {
        pack(blocks_[index], side, starts[place], texts[side].host.data(),
             ranges[side].host.data());
      }
    });
    lane.run(AlignPairs{{texts[0].device, ranges[0].device},
                        {texts[1].device, ranges[1].device},
                        options,
                        {scores.device, status.device, intervals.device, offsets.device, cigars}});
    const Span<std::uint32_t> used =
        lane.download(cigars.subspan(0, pairs_.wants_cigars() ? offsets.host[all.pairs] : 0));
    chunk.for_each([&](std::int64_t place, std::int64_t index) {
      collect(index, {scores.host, status.host, intervals.host, offsets.host, used},
              starts[place].pairs);
    });
  }

 private:
  // Of some blocks together.
  struct Extents {
    std::int64_t pairs = 0;
    std::int64_t next_pair = -1;  // Of the call.
    std::int64_t most_cigars = 0;
    std::int64_t bytes[2] = {0, 0};
    std::int64_t longest[2] = {1, 1};

    bool ends_with_copy_of(const Block& block, int side) const {
      return block.sides[side].repeats && block.first == next_pair;
    }

    Extents after(const Block& block) const {
      const Side* const sides = block.sides;
      const auto bytes_after = [&](int side) {
        return bytes[side] + (ends_with_copy_of(block, side) ? 0 : sides[side].bytes());
      };
      return {pairs + block.count,
              block.first + block.count,
              most_cigars + block.most_cigars,
              {bytes_after(0), bytes_after(1)},
              {std::max(longest[0], sides[0].longest), std::max(longest[1], sides[1].longest)}};
    }
  };

  // The scratch memory besides the working memory: keys, their sort, and the staged CIGARs.
  static std::size_t fixed_scratch(std::int64_t pairs, std::int64_t most_cigars) {
    return 40 * pairs + 4 * most_cigars;
  }

  // The lengths are known here, so the routine need not provide for longer ones.
  AlignOptions within_share(const Lane& lane, const Extents& all) const {
    constexpr std::size_t kTablesAndPadding = 1 << 16;
    const Rules rules = rules_of(options_);
    const MemoryNeeds needs = memory_needs(
        options_,
        Grid::of(static_cast<int>(all.longest[0]), static_cast<int>(all.longest[1]), rules.band),
        pairs_.wants_walks(rules), all.pairs, lane.context().info());
    const std::size_t fixed = fixed_scratch(all.pairs, all.most_cigars) + kTablesAndPadding;
    lane.require_scratch(fixed + needs.least);
    AlignOptions options = options_;
    options.memory_budget = std::min<std::size_t>(needs.useful, lane.scratch_limit() - fixed);
    return options;
  }

  void pack(const Block& block, int side_index, const Extents& before, char* text,
            TextRange* ranges) const {
    const Side& side = block.sides[side_index];
    const SequenceBatch& batch = side_index == 0 ? pairs_.queries : pairs_.targets;
    const bool is_stretch = side.is_stretch();
    std::int64_t at = before.bytes[side_index];
    if (before.ends_with_copy_of(block, side_index)) {
      at -= side.bytes();
    } else if (is_stretch) {
      std::copy_n(batch.text.data() + side.begin, side.bytes(), text + at);
    }
    ranges += before.pairs;
    for (std::int64_t pair = block.first; pair < block.first + block.count; ++pair) {
      const TextRange range = batch.ranges[Pairs::index_in(batch, pair)];
      if (!pairs_.is_valid(pair)) {
        *ranges++ = {-1, 0};
      } else if (is_stretch) {
        *ranges++ = {at + range.offset - side.begin, range.length};
      } else {
        *ranges++ = {at, range.length};
        std::copy_n(batch.text.data() + range.offset, range.length, text + at);
        at += range.length;
      }
    }
  }

  void collect(std::int64_t index, const AlignViews& from, std::int64_t at) {
    const Block& block = blocks_[index];
    const AlignViews& to = pairs_.results;
    const auto copy = [&](auto source, auto target) {
      if (!target.empty())
        std::copy_n(source.data() + at, block.count, target.data() + block.first);
    };
    copy(from.scores, to.scores);
    copy(from.status, to.status);
    copy(from.intervals, to.intervals);
    if (!pairs_.wants_cigars()) return;
    const std::int64_t* const offsets = from.cigar_offsets.data() + at;
    for (std::int64_t pair = 0; pair < block.count; ++pair) {
      to.cigar_offsets[block.first + pair + 1] = offsets[pair + 1] - offsets[pair];
    }
    cigars_[index].assign(from.cigars.data() + offsets[0],
                          from.cigars.data() + offsets[block.count]);
  }

  const Pairs& pairs_;
  const AlignOptions& options_;
  std::vector<Block> blocks_;
  CigarPieces cigars_;
};

CigarPieces align_on_gpu(std::string_view name, const Context& ctx, const Pairs& pairs,
                         const AlignOptions& options) {
  AlignJob job{pairs, options};
  run_batch(name, ctx, job, job.size(), options.memory_budget);
  const Span<std::int64_t> offsets = pairs.results.cigar_offsets;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return job.take_cigars();
}

// The CIGARs of distant pairs take more bytes than their bases, so all threads help.
std::vector<std::uint32_t> join(CigarPieces pieces, int threads) {
  std::vector<std::int64_t> starts{0};
  for (const auto& piece : pieces) starts.push_back(starts.back() + std::ssize(piece));
  threads = static_cast<int>(std::clamp<std::int64_t>(starts.back() / kWorkPerThread, 1, threads));
  auto joined = large_vector<std::uint32_t>(starts.back(), threads);
  parallel_for(threads, std::ssize(pieces), [&](int, std::int64_t index) {
    std::ranges::copy(std::exchange(pieces[index], {}), joined.begin() + starts[index]);
  });
  return joined;
}

}  // namespace
}  // namespace detail::pairwise

Alignments align_batch(const Context& ctx, const SequenceBatch& queries,
                       const SequenceBatch& targets, const AlignOptions& options,
                       AlignOutput output) {
  using namespace detail::pairwise;
  constexpr std::string_view kName = "align_batch";
  check_options(kName, options);
  const detail::Check check{kName};
  check.array("queries.text", queries.text);
  check.array("queries.ranges", queries.ranges);
  check.array("targets.text", targets.text);
  check.array("targets.ranges", targets.ranges);
  const std::int64_t count = queries.size() == 1 ? targets.size() : queries.size();
  check_count(kName, "targets", targets, count);

  Alignments all;
  all.scores.resize(count);
  all.status.resize(count);
  all.intervals.resize(output >= AlignOutput::intervals ? count : 0);
  all.cigar_offsets.resize(output >= AlignOutput::cigars ? count + 1 : 0);
  const Pairs pairs{queries, targets, {all.scores, all.status, all.intervals, all.cigar_offsets}};
  const int threads = ctx.device().threads();
  all.cigars = join(ctx.backend() == Backend::cpu ? align_on_cpu(pairs, options, threads)
                                                  : align_on_gpu(kName, ctx, pairs, options),
                    threads);
  return all;
}

}  // namespace gbio
