// All that mapping keeps of the targets: their index, names and lengths.
#pragma once

#include <algorithm>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gbio/buffer.hpp"
#include "gbio/map.hpp"

namespace gbio::detail::map {

// An index and the arrays behind it.
struct StoredIndex {
  StoredIndex(const Context& ctx, std::int64_t rows, int k, Memory memory);
  // A copy in other memory.
  StoredIndex(const Context& ctx, const StoredIndex& other, Memory memory);

  Buffer<KmerPlace> places;
  Buffer<std::uint64_t> keys;
  Buffer<std::uint32_t> directory;
  MinimizerIndex view;
};

class Reference {
 public:
  Reference(const Context& ctx, Span<const NamedSequence> targets, const MapOptions& options);

  // These are for the context's back end.
  const MinimizerIndex& index() const { return index_->view; }
  AllPairs pairs() const { return {infos_on_device_, options_.both_ways}; }
  // The first call copies an index that is on a GPU.
  const MinimizerIndex& index_on_host() const;
  AllPairs pairs_on_host() const { return {infos_, options_.both_ways}; }

  SequenceInfo describe(const NamedSequence& read) const;
  SeedOptions seed_options() const { return {options_.cutoff, options_.seed_spacing}; }
  const MapOptions& options() const { return options_; }
  const std::vector<std::string>& names() const { return names_; }
  const std::vector<std::int32_t>& lengths() const { return lengths_; }
  bool is_spilled() const { return is_spilled_; }

 private:
  void build(const Context& ctx, Span<const NamedSequence> targets);

  MapOptions options_;
  std::vector<std::string> names_;
  std::vector<std::int32_t> lengths_;
  // These three are empty unless all pairs are mapped.
  std::vector<std::string_view> sorted_names_;
  std::vector<SequenceInfo> infos_;
  Buffer<SequenceInfo> infos_on_device_;

  std::optional<StoredIndex> index_;
  bool is_spilled_ = false;
  mutable std::once_flag copying_;
  mutable std::optional<StoredIndex> host_copy_;
};

// The minimizers that `bases` in `sequences` sequences are unlikely to exceed.
inline std::int64_t likely_minimizers(std::int64_t bases, std::int64_t sequences, int w) {
  return std::min(bases, bases * 9 / (4 * (w + 1)) + sequences + 1024);
}

}  // namespace gbio::detail::map
