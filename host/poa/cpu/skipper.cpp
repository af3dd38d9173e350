#include "host/poa/cpu/skipper.hpp"

#include <algorithm>
#include <vector>

#include "host/poa/cpu/seeds.hpp"

namespace gbio::detail::poa {
namespace {

// The first anchor is the alignment's start, and the last one its end.
class AnchorChain {
 public:
  AnchorChain(const Rows& rows, std::string_view bases, const Seeds& seeds, const Scoring& scoring,
              PoaMode mode, Workspace& workspace)
      : rows_(rows),
        bases_(bases),
        seeds_(seeds),
        scoring_(scoring),
        mode_(mode),
        workspace_(workspace) {}

  std::optional<Alignment> run() {
    if (!find_hits(rows_, bases_, seeds_, workspace_, hits_)) return {};
    alignment_.nodes.resize(bases_.size());
    choose_anchors();
    for (int attempt = 1; !join_anchors(); ++attempt) {
      if (attempt == kMostAnchorings) return {};
      choose_anchors();
    }
    note_slacks();
    std::int64_t loss = 0;
    for (std::size_t from = 0, to = 1; to < anchors_.size(); ++to) {
      if (anchors_[to].slack <= 0) continue;
      if (from == 0 && is_end(to)) return {};
      if (to > from + 1) align_box(from, to);
      if (anchors_[from].margin >= std::min(anchors_[from].slack, anchors_[to].slack)) return {};
      loss += anchors_[from].loss;
      from = to;
    }
    alignment_.score = static_cast<std::int32_t>(scoring_.match * std::ssize(bases_) - loss);
    return std::move(alignment_);
  }

 private:
  struct Corner {
    std::int32_t row;
    std::int32_t column;
    std::int32_t counted;  // The seeds up to its own that are anchors or have no hit.
    // These two are of the piece that begins here.
    std::int32_t margin = 0;
    std::int64_t loss = 0;
    std::int64_t slack = INT64_MAX;
  };

  bool is_end(std::size_t anchor) const { return anchor + 1 == anchors_.size(); }

  void choose_anchors() {
    const int reach = seeds_.length * (2 * rows_.size() / std::max(rows_.max_depth, 1) + 1);
    const auto hit = [&](int seed) {
      return seed >= 0 && seed < seeds_.count ? hits_[seed] : kManyHits;
    };
    anchors_.reserve(seeds_.count + 2);
    anchors_.assign(1, {0, 0, 0});
    std::int32_t counted = 0;
    for (int seed = 0; seed < seeds_.count; ++seed) {
      const bool anchors = is_anchor(hit, seed, reach);
      if (anchors || hits_[seed] == kNoHit) ++counted;
      if (anchors) anchors_.push_back({hits_[seed], seeds_.end_column(seed), counted});
    }
    anchors_.push_back({rows_.size() - 1, static_cast<std::int32_t>(bases_.size()), counted + 1});
  }

  // Returns false if it has dropped two anchors that no path joins.
  bool join_anchors() {
    alignment_.begin = 0;
    alignment_.end = static_cast<std::int32_t>(bases_.size());
    bool all_joined = true;
    for (std::size_t at = 0; !is_end(at); ++at) {
      const Corner& from = anchors_[at];
      const Corner& to = anchors_[at + 1];
      const bool may_end = mode_ == PoaMode::local || rows_[from.row].last_successor == 0;
      const bool is_lossless = is_end(at + 1)
                                   ? from.column == to.column && may_end
                                   : to.counted == from.counted + 1 && walk_back(from, to);
      if (is_lossless || (at == 0 && is_end(1)) || align_box(at, at + 1)) continue;
      hits_[seeds_.seed_at(from.column)] = hits_[seeds_.seed_at(to.column)] = kManyHits;
      all_joined = false;
    }
    return all_joined;
  }

  // The walk that the search below would try first, which is mostly the one.
  bool follows_first_edges(const Corner& from, const Corner& to) {
    std::int32_t row = to.row;
    std::int32_t* const nodes = alignment_.nodes.data();
    const std::int32_t first_base = from.column;
    for (std::int32_t base = to.column - 1; base >= first_base; --base) {
      const Row& own = rows_[row];
      if (row == 0 || own.base != static_cast<std::uint8_t>(bases_[base])) return false;
      nodes[base] = own.node;
      row = rows_.predecessor_rows[own.first_predecessor];
    }
    return row == from.row;
  }

  // Searches depth first for a walk of matches, in the order of the in-edges. The first that it
  // finds is the one that a traceback takes.
  bool walk_back(const Corner& from, const Corner& to) {
    if (follows_first_edges(from, to)) return true;
    const bool starts_anywhere = from.row == 0 && mode_ != PoaMode::global;
    // For each base from the last one back, its row and how many of its predecessors were tried.
    walk_.resize(std::max<std::size_t>(walk_.size(), to.column - from.column));
    walk_[0] = {to.row, 0};
    std::int32_t depth = 0;
    for (int steps = most_walk_steps(to.column - from.column); steps > 0 && depth >= 0; --steps) {
      auto& [row, tried] = walk_[depth];
      if (tried == rows_[row].predecessor_count) {
        --depth;
        continue;
      }
      const std::int32_t base = to.column - 1 - depth;
      const std::int32_t above = rows_.predecessors(row)[tried++];
      alignment_.nodes[base] = rows_[row].node;
      if (base == from.column) {
        if (above == from.row || starts_anywhere) return true;
      } else if (above > from.row &&
                 rows_[above].base == static_cast<std::uint8_t>(bases_[base - 1])) {
        walk_[++depth] = {above, 0};
      }
    }
    return false;
  }

  // Makes `box_` of the rows up to `last` that can be reached from `first`, which is its row 0.
  void select_rows(std::int32_t first, std::int32_t last) {
    box_.clear();
    box_rows_.assign(last - first + 1, kNone);
    box_rows_[0] = 0;
    for (std::int32_t row = first + 1; row <= last; ++row) {
      Row own = box_.begin_row(rows_[row].node, rows_[row].base);
      for (const std::int32_t above : rows_.predecessors(row)) {
        if (above >= first && box_rows_[above - first] != kNone)
          box_.follow(own, box_rows_[above - first]);
      }
      if (own.predecessor_count > 0) box_rows_[row - first] = box_.add(own);
    }
  }

  // Returns whether any path joins the two anchors.
  bool align_box(std::size_t first, std::size_t last) {
    Corner& from = anchors_[first];
    const Corner& to = anchors_[last];
    const Corners corners{first != 0, !is_end(last)};
    if (to.row < from.row) return false;
    select_rows(from.row, to.row);
    if (corners.ends_in_anchor && box_rows_.back() <= 0) return false;
    const std::string_view bases = bases_.substr(from.column, to.column - from.column);
    const Alignment piece = align(box_, bases, scoring_, mode_, workspace_, corners);
    std::ranges::copy(piece.nodes, alignment_.nodes.begin() + from.column);
    if (!corners.starts_in_anchor) alignment_.begin = piece.begin;
    if (!corners.ends_in_anchor) alignment_.end = from.column + piece.end;
    from.loss = scoring_.match * std::ssize(bases) - piece.score;
    from.margin = piece.margin;
    return true;
  }

  // An anchor's balance is the credit of the seeds up to it, less the loss of the pieces.
  void note_slacks() {
    std::vector<std::int64_t> balances(anchors_.size());
    std::int64_t most_behind = balances[0] = seeds_.discount;
    std::int64_t lost = 0;
    for (std::size_t at = 1; at < anchors_.size(); ++at) {
      lost += anchors_[at - 1].loss;
      balances[at] = std::int64_t{anchors_[at].counted} * seeds_.credit - lost;
      if (!is_end(at)) anchors_[at].slack = -most_behind;
      most_behind = std::max(most_behind, balances[at]);
    }
    std::int64_t least_ahead = balances.back() - seeds_.discount;
    for (std::size_t at = anchors_.size() - 2; at > 0; --at) {
      anchors_[at].slack += least_ahead - seeds_.credit;
      least_ahead = std::min(least_ahead, balances[at]);
    }
  }

  const Rows& rows_;
  std::string_view bases_;
  Seeds seeds_;
  const Scoring& scoring_;
  PoaMode mode_;
  Workspace& workspace_;
  std::vector<std::int32_t> hits_;
  std::vector<Corner> anchors_;
  std::vector<std::pair<std::int32_t, std::int32_t>> walk_;
  Rows box_;
  std::vector<std::int32_t> box_rows_;  // The box's row for each of `rows_` from its first.
  Alignment alignment_;
};

}  // namespace

std::optional<Alignment> align_by_skipping(const Rows& rows, std::string_view bases,
                                           const Scoring& scoring, PoaMode mode,
                                           Workspace& workspace) {
  const auto length = static_cast<int>(bases.size());
  const Seeds seeds =
      cut_into_seeds(length, seed_length_for(length, rows.size() - 1), scoring, mode);
  if (!seeds.allow_skipping()) return {};
  return AnchorChain(rows, bases, seeds, scoring, mode, workspace).run();
}

}  // namespace gbio::detail::poa
