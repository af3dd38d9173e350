// Edit paths from host memory, on the batch engine.
#include "gbio/align.hpp"
#include "host/runtime/batch.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/operands.hpp"

namespace gbio {
namespace {

constexpr std::string_view kEditAlign = "edit_align";

void check_sequences(const std::string& name, const SequenceBatch& batch, std::int64_t count) {
  detail::Check{kEditAlign}.array(name + ".text", batch.text);
  detail::Check{kEditAlign}.array(name + ".ranges", batch.ranges, count);
  for (std::int64_t i = 0; i < count; ++i) {
    if (!batch.holds(i)) detail::refuse(kEditAlign, name, "[", i, "] lies outside its text");
    if (batch[i].size() > kEditMaxLength) {
      detail::refuse(kEditAlign, name, "[", i, "] is longer than ", kEditMaxLength, " bases");
    }
  }
}

struct EditJob final : detail::BatchJob {
  SequenceBatch queries, targets;
  const char* in_place = nullptr;  // The context's copy of the one text, if it has one.
  EditAlignments results;

  detail::EntrySize measure(std::int64_t i) override {
    const std::int64_t bases = queries[i].size() + targets[i].size();
    const std::size_t words = results.path(i).size();
    return {bases, (in_place ? 0 : bases) + sizeof(EditPair) + 4 * (words + 1), 40 * words};
  }

  void run(detail::Chunk& chunk) override {
    detail::Lane& lane = chunk.lane;
    const auto pairs = lane.input<EditPair>(chunk.entries.size());
    std::int64_t bases = 0;
    std::int64_t words = 0;
    for (EditPair* pair = pairs.host.data(); const std::int64_t i : chunk.entries) {
      const TextRange query = queries.ranges[i], target = targets.ranges[i];
      *pair++ = {in_place ? query.offset : bases, in_place ? target.offset : bases + query.length,
                 static_cast<int>(query.length), static_cast<int>(target.length), words};
      bases += query.length + target.length;
      words += results.path(i).size();
    }
    Span<const char> text{lane.on_gpu() ? in_place : queries.text.data(), queries.text.size()};
    if (!in_place) {
      const auto packed = lane.input<char>(bases);
      chunk.for_each([&](std::int64_t place, std::int64_t i) {
        std::ranges::copy(queries[i], packed.host.data() + pairs.host[place].query);
        std::ranges::copy(targets[i], packed.host.data() + pairs.host[place].target);
      });
      text = packed.device;
    }
    const auto distances = lane.output<std::int32_t>(chunk.entries.size());
    const auto paths = lane.output<std::uint32_t>(words);
    lane.run(EditPaths{text, pairs.device, distances.device, paths.device});
    chunk.for_each([&](std::int64_t place, std::int64_t i) {
      results.distances[i] = distances.host[place];
      std::copy_n(paths.host.data() + pairs.host[place].path, results.path(i).size(),
                  results.paths.data() + results.offsets[i]);
    });
  }
};

}  // namespace

EditAlignments edit_align(const Context& ctx, const SequenceBatch& queries,
                          const SequenceBatch& targets, std::size_t memory_budget,
                          const UploadedText& uploaded) {
  check_sequences("queries", queries, queries.size());
  check_sequences("targets", targets, queries.size());
  EditJob job;
  job.queries = queries;
  job.targets = targets;
  const auto is_their_text = [&](Span<const char> text) {
    return text.begin() == queries.text.begin() && text.end() == queries.text.end();
  };
  if (is_their_text(targets.text)) {
    if (is_their_text(uploaded.host)) job.in_place = uploaded.device;
    if (ctx.backend() == Backend::cpu) job.in_place = queries.text.data();
  }
  EditAlignments& results = job.results;
  results.offsets = {0};
  for (std::int64_t i = 0; i < queries.size(); ++i) {
    results.offsets.push_back(results.offsets.back() + edit_mask_words(queries[i].size()) +
                              edit_mask_words(targets[i].size()));
  }
  results.distances.resize(queries.size());
  results.paths.resize(results.offsets.back());
  results.on_cpu = detail::run_batch(kEditAlign, ctx, job, queries.size(), memory_budget).cpu;
  return std::move(results);
}

}  // namespace gbio
