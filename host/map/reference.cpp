#include "host/map/reference.hpp"

#include <cstring>
#include <numeric>

#include "gbio/error.hpp"
#include "host/map/steps.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::map {
namespace {

// Bases that lie one after another in the caller's memory go in one copy.
Buffer<char> join_bases(const Context& ctx, Span<const NamedSequence> targets,
                        std::vector<TextRange>& ranges) {
  std::int64_t size = 0;
  for (const NamedSequence& target : targets) {
    ranges.push_back({size, std::ssize(target.bases)});
    size += std::ssize(target.bases);
  }
  Buffer<char> text{ctx, size};
  for (std::int64_t first = 0, end = 0; first < targets.size(); first = end) {
    const char* const begin = targets[first].bases.data();
    std::int64_t bytes = 0;
    for (; end < targets.size() && targets[end].bases.data() == begin + bytes; ++end) {
      bytes += ranges[end].length;
    }
    ctx.copy_bytes(text.data() + ranges[first].offset, begin, bytes);
  }
  return text;
}

// The first `count` of `found`.
struct TargetMinimizers {
  Buffer<Minimizer> found;
  std::int64_t count;
};

TargetMinimizers sketch_targets(const Context& ctx, Span<const NamedSequence> targets,
                                const SketchOptions& options) {
  std::vector<TextRange> host_ranges;
  const Buffer<char> text = join_bases(ctx, targets, host_ranges);
  const Buffer<TextRange> ranges{ctx, host_ranges};
  Buffer<std::int64_t> offsets{ctx, targets.size() + 1};
  Buffer<std::int32_t> status{ctx, targets.size()};
  for (std::int64_t room = likely_minimizers(text.size(), targets.size(), options.w);;) {
    Buffer<Minimizer> found{ctx, room};
    FindMinimizers{{text, ranges}, options, offsets, found, status}.run(ctx);
    const std::int64_t count = offsets.to_host().back();
    check_range("Mapper", "the number of the targets' minimizers", count, 0, kIndexMaxMinimizers);
    if (count <= room) return {std::move(found), count};
    room = count;
  }
}

bool has_greatest_cutoff(const MapOptions& options) {
  return options.greatest_cutoff > options.least_cutoff;
}

// One more than the rows of the hash that a share of the others exceed, within the bounds.
int find_cutoff(const std::vector<std::uint32_t>& histogram, const MapOptions& options) {
  std::int64_t cutoff = INT32_MAX;
  const std::int64_t hashes = std::accumulate(histogram.begin(), histogram.end(), std::int64_t{0});
  if (options.frequent_share > 0) {
    auto rarer =
        static_cast<std::int64_t>((1.0 - options.frequent_share) * static_cast<double>(hashes));
    for (cutoff = 1; cutoff < std::ssize(histogram) && (rarer -= histogram[cutoff - 1]) >= 0;)
      ++cutoff;
  }
  return static_cast<int>(
      std::clamp<std::int64_t>(cutoff, options.least_cutoff,
                               has_greatest_cutoff(options) ? options.greatest_cutoff : INT32_MAX));
}

}  // namespace

StoredIndex::StoredIndex(const Context& ctx, std::int64_t rows, int k, Memory memory)
    : places(ctx, rows, memory),
      keys(ctx, rows, memory),
      directory(ctx, (1 << MinimizerIndex::directory_bits_for(rows, k)) + 1, memory),
      view{k, MinimizerIndex::directory_bits_for(rows, k), places, keys, directory} {}

StoredIndex::StoredIndex(const Context& ctx, const StoredIndex& other, Memory memory)
    : StoredIndex(ctx, other.places.size(), other.view.k, memory) {
  ctx.copy_bytes(places.data(), other.places.data(), places.bytes());
  ctx.copy_bytes(keys.data(), other.keys.data(), keys.bytes());
  ctx.copy_bytes(directory.data(), other.directory.data(), directory.bytes());
  ctx.synchronize();
}

Reference::Reference(const Context& ctx, Span<const NamedSequence> targets,
                     const MapOptions& options)
    : options_(options), infos_on_device_(ctx, 0) {
  for (const NamedSequence& target : targets) {
    names_.emplace_back(target.name);
    lengths_.push_back(static_cast<std::int32_t>(target.bases.size()));
  }
  if (options.all_pairs) {
    sorted_names_.assign(names_.begin(), names_.end());
    std::sort(sorted_names_.begin(), sorted_names_.end());
    for (const NamedSequence& target : targets) infos_.push_back(describe(target));
    infos_on_device_ = {ctx, Span<const SequenceInfo>{infos_}};
  }
  try {
    build(ctx, targets);
  } catch (const OutOfMemory&) {
    if (ctx.backend() == Backend::cpu) throw;
    index_.reset();
    ctx.release_memory();
    build(Context{Device::cpu(ctx.device().threads())}, targets);
    // Sorting takes several times the room of the index itself, which may well fit.
    is_spilled_ = index_->places.bytes() * 5 > ctx.info().memory_bytes * 3 / 2;
    try {
      index_ = StoredIndex{ctx, *index_, is_spilled_ ? Memory::pinned : Memory::device};
    } catch (const OutOfMemory&) {
      if (std::exchange(is_spilled_, true)) throw;
      index_ = StoredIndex{ctx, *index_, Memory::pinned};
    }
  }
}

void Reference::build(const Context& ctx, Span<const NamedSequence> targets) {
  const TargetMinimizers minimizers = sketch_targets(ctx, targets, options_.sketch);
  const std::int64_t count = minimizers.count;
  const std::int64_t most_rows = has_greatest_cutoff(options_)
                                     ? std::min<std::int64_t>(count, options_.greatest_cutoff)
                                     : count;
  Buffer<std::uint32_t> histogram{ctx, options_.cutoff == 0 ? most_rows + 1 : 0};
  index_.emplace(ctx, count, options_.sketch.k, Memory::device);
  BuildIndex{{minimizers.found.data(), count}, index_->view, histogram}.run(ctx);
  const std::vector<std::uint32_t> hashes = histogram.to_host();
  if (options_.cutoff == 0) options_.cutoff = find_cutoff(hashes, options_);
  ctx.release_memory();
}

const MinimizerIndex& Reference::index_on_host() const {
  const Context& ctx = index_->places.context();
  if (ctx.backend() == Backend::cpu || is_spilled_) return index();
  std::call_once(copying_, [&] { host_copy_.emplace(ctx, *index_, Memory::host); });
  return host_copy_->view;
}

// A target's name has an odd order, and a name between two of them an even one.
SequenceInfo Reference::describe(const NamedSequence& read) const {
  const auto next = std::lower_bound(sorted_names_.begin(), sorted_names_.end(), read.name);
  const bool is_target = next != sorted_names_.end() && *next == read.name;
  return {static_cast<std::int32_t>(read.bases.size()),
          static_cast<std::int32_t>(2 * (next - sorted_names_.begin()) + (is_target ? 1 : 0))};
}

}  // namespace gbio::detail::map
