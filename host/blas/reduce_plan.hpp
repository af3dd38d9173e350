// Fitting a reduction to the GPU.
#pragma once

#include "kernels/blas/reduce.hpp"

namespace gbio::detail::blas {

// The tunable parameters of a reduction, each a power of two.
struct ReducePolicy {
  int threads;
  int lanes;     // The threads that share one result.
  int tile_kib;  // The shared memory through which operands are staged, or 0 to read them directly.

  void fields(auto&& field) {
    field("threads", threads);
    field("lanes", lanes);
    field("tile_kib", tile_kib);
  }
  friend bool operator==(const ReducePolicy&, const ReducePolicy&) = default;
};

constexpr int kMaxTileKib = 32;

class ReducePlanner {
 public:
  ReducePlanner(const ReduceProblem& problem, NumberType type, int element_bytes)
      : problem_(problem), type_(type), element_bytes_(element_bytes) {}

  // Whether a tile of this size would mostly hold elements that are used.
  bool can_stage(int tile_kib) const;
  // Whether one of the kernels can read the operands in packs.
  bool is_aligned() const { return has_aligned_rows() || results_per_group() > 1; }

  ReducePolicy defaults() const;
  // The number of lanes that suits this block and tile.
  ReducePolicy fitted(int threads, int tile_kib) const;

  // Whether several blocks share each result, which takes a second launch.
  bool cuts_results(const ReducePolicy& policy, const DeviceInfo& device) const;

  void plan(const ReducePolicy& policy, Plan& plan) const;
  // With an order of summation that depends on the number of items alone.
  void plan_reproducibly(Plan& plan) const;

 private:
  // A block takes one part of the items of one tile of results.
  struct Cut {
    std::int64_t tiles = 0, part_items = 0;
  };

  bool is_product() const { return problem_.op == ReduceOp::dot || problem_.op == ReduceOp::gemv; }
  std::int64_t results() const { return problem_.extent.entry * problem_.extent.row; }
  // Only the direct kernel that reads single elements allows this.
  bool x_varies_by_row() const { return problem_.x.step.row != 0; }
  // Whether every row is contiguous and starts on a pack.
  bool has_aligned_rows() const;
  bool reads_across_results() const;
  // The results that a group of the direct kernel forms at once.
  int results_per_group() const;
  std::int64_t staged_elements(const Index& box) const;
  Index tile_of(int tile_kib) const;
  bool is_dense(const Index& tile, int tile_kib) const;
  int staged_lanes(int threads, const Index& tile) const;
  int direct_lanes(int threads) const;
  // Whether the kernel for very short sums serves.
  bool is_short(const ReducePolicy& policy) const;
  // `tile` matters only to a policy that stages.
  Cut cut_of(const ReducePolicy& policy, const Index& tile, int multiprocessors) const;
  std::size_t place_tile(const Index& tile, std::size_t offset, Staging& staging) const;
  void launch(const ReducePolicy& policy, std::int64_t fixed_part_items, Plan& plan) const;
  void launch_merge(ReduceArgs& args, Plan& plan) const;

  ReduceProblem problem_;
  NumberType type_;
  int element_bytes_;
};

}  // namespace gbio::detail::blas
