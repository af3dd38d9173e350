// Writes a window's consensus into its slot.
#pragma once

#include "kernels/poa/bundle.cuh"

namespace gbio::detail::poa {

class ConsensusWriter {
 public:
  // The backbone of a window with too few layers counts as covered once.
  GBIO_DEVICE ConsensusWriter(const Team& team, const Graph& graph, int window, int used)
      : team_(team),
        graph_(graph),
        view_(team, graph.half),
        facts_(team.mine(&Scratch::facts)),
        used_(used),
        is_backbone_(!team.settings.plain && used == 1),
        least_coverage_(team.settings.coverage.least(
            used, team.input.min_coverages != nullptr ? team.input.min_coverages[window] : 0)),
        offset_(team.output.offsets[window]),
        room_(team.output.offsets[window + 1] - offset_) {}

  // Returns the length of the consensus, of which only what fits is written.
  GBIO_DEVICE int write() const {
    Path path{team_.mine(&Scratch::backbone_rows), graph_.backbone_length};
    if (!is_backbone_ && graph_.rows > 0) path = Bundle(team_, graph_).find();
    if (team_.trace.consensus != nullptr) {
      if (path.length > room_) return path.length;
      write_trace(path);
    }
    if (team_.settings.trim) path = trimmed(path);
    int length = 0;
#pragma unroll 1
    for (int chunk = 0; chunk < path.length; chunk += kLanes) {
      const int row = path.rows[min(chunk + warp::lane(), path.length - 1)];
      const bool stays =
          chunk + warp::lane() < path.length && (is_backbone_ || coverage(row) >= least_coverage_);
      const unsigned staying = warp::ballot(stays);
      const int at = length + warp::count_below(staying);
      length += __popc(staying);
      if (!stays || at >= room_) continue;
      team_.output.consensus[offset_ + at] = static_cast<char>(view_.nodes[row].base());
      if (team_.output.coverage != nullptr)
        team_.output.coverage[offset_ + at] = column_coverage(row);
    }
    return length;
  }

  GBIO_DEVICE std::int64_t room() const { return room_; }

 private:
  GBIO_DEVICE int coverage(int row) const {
    return is_backbone_ ? 1 : static_cast<int>(facts_[view_.nodes[row].id()].coverage);
  }

  GBIO_DEVICE int column_coverage(int row) const {
    const int end = view_.column_end(row);
    int sum = 0;
#pragma unroll 1
    for (int member = view_.column_begin(row); member < end; ++member) sum += coverage(member);
    return sum;
  }

  // From the first to the last base that half the layers cover, if that leaves two bases.
  GBIO_DEVICE Path trimmed(const Path& path) const {
    int first = path.length;
    int last = 0;
#pragma unroll 1
    for (int at = warp::lane(); at < path.length; at += kLanes) {
      if (column_coverage(path.rows[at]) < (used_ - 1) / 2) continue;
      first = min(first, at);
      last = at;
    }
    first = warp::minimum(first);
    last = warp::maximum(last);
    return last > first ? Path{path.rows + first, last - first + 1} : path;
  }

  GBIO_DEVICE void write_trace(const Path& path) const {
#pragma unroll 1
    for (int at = warp::lane(); at <= path.length && at < room_; at += kLanes) {
      team_.trace.consensus[offset_ + at] = at < path.length ? view_.nodes[path.rows[at]].id() : -1;
    }
  }

  const Team& team_;
  const Graph& graph_;
  GraphView view_;
  const NodeFacts* facts_;
  int used_;
  bool is_backbone_;
  std::int64_t least_coverage_;
  std::int64_t offset_;
  std::int64_t room_;
};

}  // namespace gbio::detail::poa
