#include "gbio/pairwise.hpp"

#include "gbio/buffer.hpp"
#include "tests/docs/manual.hpp"

namespace gbio::test {
namespace {

// The example of Durbin and others, Biological Sequence Analysis (1998).
TEST_P(Manual, PairwiseAlignment) {
  const Context& ctx = this->ctx();

  const std::string text = "HEAGAWGHEEPAWHEAE";
  const std::vector<gbio::TextRange> queries{{0, 10}}, targets{{10, 7}};  // Offset and length.
  gbio::AlignOptions options;
  options.mode = gbio::AlignMode::local;
  options.matrix = gbio::ScoreMatrix::named("BLOSUM50");
  options.gap = options.extend = -8;
  const gbio::Alignments found = gbio::align_batch(ctx, {text, queries}, {text, targets}, options);
  const std::string cigar = gbio::cigar_text(found.cigar(0));  // 2=1I2=, which scores 28.

  EXPECT_EQ(cigar, "2=1I2=");
  EXPECT_EQ(found.scores.at(0), 28);

  const gbio::Buffer<char> bases{ctx, gbio::Span<const char>{text}};
  const gbio::Buffer<gbio::TextRange> query_ranges{ctx, queries}, target_ranges{ctx, targets};
  gbio::Buffer<std::int32_t> scores{ctx, 1}, status{ctx, 1};
  gbio::Buffer<gbio::AlignIntervals> intervals{ctx, 1};
  gbio::Buffer<std::int64_t> offsets{ctx, 2};
  gbio::Buffer<std::uint32_t> cigars{ctx, gbio::max_cigar_size(10, 7)};
  gbio::align_pairs(ctx, {bases, query_ranges}, {bases, target_ranges}, options,
                    {scores, status, intervals, offsets, cigars});

  EXPECT_EQ(scores.to_host(), found.scores);
  EXPECT_EQ(offsets.to_host(), found.cigar_offsets);
}

}  // namespace
}  // namespace gbio::test
