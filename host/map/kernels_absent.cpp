// A build without CUDA has no GPU context, so these are never launched.
#include "kernels/map/launch.hpp"

namespace gbio::detail::map {

Kernel<OffsetArgs> check_offsets_kernel() { return {}; }
Kernel<SketchArgs> measure_sequences_kernel() { return {}; }
Kernel<SketchArgs> count_minimizers_kernel() { return {}; }
Kernel<SketchArgs> write_minimizers_kernel() { return {}; }
Kernel<SketchArgs> report_minimizers_kernel() { return {}; }
Kernel<IndexArgs> split_minimizers_kernel() { return {}; }
Kernel<IndexArgs> fill_directory_kernel() { return {}; }
Kernel<IndexArgs> count_hashes_kernel() { return {}; }
Kernel<SeedArgs> look_up_kernel() { return {}; }
Kernel<SeedArgs> choose_seeds_kernel() { return {}; }
Kernel<AnchorArgs> count_anchors_kernel() { return {}; }
Kernel<AnchorArgs> write_anchors_kernel() { return {}; }
Kernel<SortArgs<Anchor>> sort_anchors_kernel() { return {}; }
Kernel<SortArgs<std::uint64_t>> sort_words_kernel() { return {}; }
Kernel<ChainArgs> enlist_reads_kernel() { return {}; }
Kernel<ChainArgs> cut_pieces_kernel() { return {}; }
Kernel<ChainArgs> score_kernel() { return {}; }
Kernel<ChainArgs> rescore_kernel() { return {}; }
Kernel<ChainArgs> find_leaps_kernel() { return {}; }
Kernel<ChainArgs> list_ends_kernel() { return {}; }
Kernel<ChainArgs> backtrack_kernel() { return {}; }
Kernel<ChainArgs> gather_kernel() { return {}; }
Kernel<ChainArgs> pack_chains_kernel() { return {}; }
Kernel<SummaryArgs> summarize_kernel() { return {}; }

}  // namespace gbio::detail::map
