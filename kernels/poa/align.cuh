// Aligns one layer to the graph: decides what to fill, picks the end, and traces back.
#pragma once

#include "kernels/poa/ends.cuh"
#include "kernels/poa/progress.cuh"
#include "kernels/poa/traceback.cuh"

namespace gbio::detail::poa {

template <Recurrence kRecurrence>
class Aligner {
  // A shorter layer's whole matrix is about as quick as a sliding band.
  static constexpr int kShortestBanded = 1024;
  // A shorter one has too few strips to leave any tiles out.
  static constexpr int kShortestBounded = 2048;

 public:
  GBIO_DEVICE Aligner(const Team& team, Progress& progress)
      : team_(team), now_(progress), costs_{team.settings} {}

  // Whether the layer has the bases and the span of the one before, and that one has left the
  // graph's shape alone. Weights play no part in an alignment, so it then has the same one.
  GBIO_DEVICE bool repeats_alignment() const {
    const Layer layer = now_.layer;
    if (layer.length != now_.matrix.length || now_.described != wanted_rows()) {
      return false;
    }
    const std::uint8_t* own = team_.input.bases + layer.offset;
    const std::uint8_t* before = team_.input.bases + now_.matrix.first_base;
    const unsigned letter = team_.settings.has_packed_bases ? PackedBase::kLetterBits : UINT8_MAX;
    const auto differs = [&](int at) { return ((own[at] ^ before[at]) & letter) != 0; };
    if (any_base(layer, differs)) return false;
    publish(now_.cells, now_.cells + cells_of(now_.matrix.rows));
    return true;
  }

  // Works out the layer's matrix, and describes its rows.
  GBIO_DEVICE PoaStatus describe() const {
    const Graph graph = now_.graph;
    const Layer layer = now_.layer;
    const bool is_acgt = read_bases(layer);
    const Described wanted = wanted_rows();
    const Rows rows = now_.described == wanted
                          ? now_.matrix.rows
                          : RowDescriber(team_, graph, wanted.span(graph), wanted.is_whole()).run();
    if (rows.far_count > team_.capacity.far_rows) return PoaStatus::too_large;

    publish_with([&] {
      now_.cells += cells_of(rows);
      now_.described = wanted;
      now_.matrix = {layer.offset, team_.settings.either_strand, layer.length, rows, {}, {}};
      now_.is_acgt = is_acgt;
    });
    return PoaStatus::ok;
  }

  // Takes cells of 16 bits if the bases and the scores allow it.
  GBIO_DEVICE PoaStatus plan_first_fill() const {
    Shape shape{};
#pragma unroll 1
    for (bool packed = now_.is_acgt;; packed = false) {
      shape = shape_for<kRecurrence>(team_, now_.matrix.length, packed);
      if (scores_fit(costs_, shape, now_.graph)) break;
      if (!packed) return PoaStatus::overflow;
    }
    publish(now_.exact_shape, shape);
    const bool slides = team_.settings.banded && now_.matrix.length >= kShortestBanded;
    plan_fill(slides);
    if (!slides) publish(now_.pass.most_loss, guess_most_loss());
    // A sliding band overwrites the rows' coordinates.
    if (slides) publish(now_.described, {});
    publish(now_.goal, team_.settings.either_strand ? Goal::kScoringOther : Goal::kEnding);
    return PoaStatus::ok;
  }

  // Returns true if the fill has completed the alignment, and else sets up another.
  GBIO_DEVICE bool use_fill() const {
    const Matrix& matrix = now_.matrix;
    const Graph& graph = now_.graph;
    Cursor cursor = now_.cursor;
    int previous_column = cursor.column;
    if (now_.goal != Goal::kTracing) {
      const int best = best_end_score(team_, matrix.rows);
      if (now_.goal != Goal::kEnding && !settles_strand(best)) return false;
      if (now_.pass.most_loss != 0 && !is_within_bound(best)) return false;
      if (best == kNoScore) return give_up_sliding();
      note_noise(best);
      cursor = find_end(team_, graph, matrix, best);
      previous_column = INT32_MAX;
      publish(now_.end_column, cursor.column);
    }
    const Traceback<kRecurrence> traceback(team_, graph, matrix);
    if (costs_.mode() != PoaMode::global && cursor.state == Cursor::kFindingEnd) {
      cursor = traceback.find_end_column(cursor);
      publish(now_.end_column, cursor.column);
    }
    if (cursor.state >= Cursor::kDiagonal) cursor = traceback.follow(cursor);
    if (cursor.state != Cursor::kDone) {
      return now_.pass.slides ? give_up_sliding() : move_band(cursor, previous_column);
    }
    const int begin = costs_.mode() == PoaMode::global ? 0 : cursor.column;
    publish(now_.alignment,
            {begin, now_.end_column, cursor.column, cursor.first_paired_row, now_.matrix.reversed});
    return true;
  }

 private:
  GBIO_DEVICE Described wanted_rows() const {
    const Graph& graph = now_.graph;
    PoaSpan span = spelled_out(given_span(team_, now_.layer.index), graph.backbone_length);
    if (team_.settings.plain || uses_whole_graph(span, graph.backbone_length)) span = {};
    return {graph.rows, graph.edge_count, span.begin, span.end};
  }

  GBIO_DEVICE std::int64_t cells_of(const Rows& rows) const {
    return std::int64_t{rows.present} * now_.layer.length * (team_.settings.either_strand ? 2 : 1);
  }

  // Whether any position of the layer passes `test`.
  template <class Test>
  static GBIO_DEVICE bool any_base(const Layer& layer, const Test& test) {
    bool passes = false;
#pragma unroll 1
    for (int chunk = 0; chunk < layer.length; chunk += 4 * kLanes) {
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        passes |= test(min(chunk + k * kLanes + warp::lane(), layer.length - 1));
      }
    }
    return warp::any(passes);
  }

  // A lane writes four bases at once. The last base is repeated up to a multiple of 16.
  static GBIO_DEVICE void unpack(const std::uint8_t* packed, int length, std::uint8_t* bases) {
    for_each_index(0, (length + 15) / 16 * 4, [&](int word) {
      unsigned codes = 0;
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        codes |= packed[min(4 * word + k, length - 1)] >> PackedBase::kWeightBits << 4 * k;
      }
      reinterpret_cast<unsigned*>(bases)[word] = __byte_perm(kLettersByCode, 0, codes);
    });
  }

  // Returns whether all are A, C, G or T. Unpacks them, or writes the other strand if that is to
  // be tried.
  GBIO_DEVICE bool read_bases(const Layer& layer) const {
    const std::uint8_t* bases = team_.input.bases + layer.offset;
    std::uint8_t* const rewritten = team_.mine(&Scratch::rewritten_bases);
    if (team_.settings.has_packed_bases) {
      unpack(bases, layer.length, rewritten);
      return true;
    }
    for_each_index(0, team_.settings.either_strand ? layer.length : 0,
                   [&](int at) { rewritten[layer.length - 1 - at] = complement_of(bases[at]); });
    return !any_base(layer, [&](int at) { return !is_acgt(bases[at]); });
  }

  // The most lanes, up to `wanted`, that the scratch memory holds for the rows up to `last_row`.
  GBIO_DEVICE int lanes_with_room(const Shape& shape, int last_row, int wanted) const {
    const std::size_t words = static_cast<std::size_t>(last_row + 1) *
                              band_words(shape.lane_words, gap_planes(kRecurrence));
    int lanes = 2;
#pragma unroll 1
    while (lanes < wanted && words * 2 * lanes <= team_.capacity.band_words) lanes *= 2;
    return lanes;
  }

  GBIO_DEVICE void plan_fill(bool slides) const {
    const Rows& rows = now_.matrix.rows;
    const Shape shape = slides ? sliding_shape<kRecurrence>(team_) : now_.exact_shape;
    // Lanes with few columns make up for it in number. What has led a path out of the band stays in
    // the graph, and would do so again.
    const int wanted = team_.settings.band_lanes * (shape.lane_columns() < 10 ? 2 : 1) *
                       (now_.band_has_missed ? 2 : 1);
    const int lanes = lanes_with_room(shape, rows.last, wanted);
    publish(now_.matrix.shape, shape);
    publish(now_.matrix.band, slides ? sliding_band()
                                     : band_through(Word24x8::of(rows.span.begin, 0), 0, lanes,
                                                    rows, now_.matrix.length, shape));
    publish(now_.pass, {rows.last, shape.strips, true, slides, 0});
  }

  // A bound that is too low costs a second fill, and never changes the result. Convex gaps have
  // none, since their traceback also reads cells beside the best paths.
  GBIO_DEVICE int guess_most_loss() const {
    const Scoring& scoring = team_.settings.scoring;
    const int mismatch_loss = scoring.match - scoring.mismatch;
    if (kRecurrence == Recurrence::convex || costs_.mode() != PoaMode::global ||
        team_.settings.either_strand || now_.matrix.length < kShortestBounded ||
        now_.matrix.shape.packed || !scoring.has_losses()) {
      return 0;
    }
    // Before any other evidence, a layer is taken to differ from the graph in one base of six.
    const float usual = now_.loss_per_base > 0 ? now_.loss_per_base
                                               : static_cast<float>(mismatch_loss) * (1.0F / 6);
    return usable_bound(1.25F * usual * static_cast<float>(now_.matrix.length) +
                        static_cast<float>(64 * mismatch_loss));
  }

  // Minus infinity must not be live.
  static GBIO_DEVICE int usable_bound(float loss) {
    return loss < static_cast<float>(-kNoScore - 256) ? static_cast<int>(loss) : 0;
  }

  // If it is not, the matrix is to be filled again with a higher bound.
  GBIO_DEVICE bool is_within_bound(int best) const {
    const int loss = costs_.match() * now_.matrix.length - best;
    if (loss <= now_.pass.most_loss) {
      publish(now_.loss_per_base,
              __fdividef(static_cast<float>(loss + 1), static_cast<float>(now_.matrix.length)));
      return true;
    }
    publish(now_.pass.most_loss, usable_bound(3 * static_cast<float>(now_.pass.most_loss)));
    return false;
  }

  GBIO_DEVICE void note_noise(int best) const {
    const std::int64_t loss = std::int64_t{costs_.match()} * now_.matrix.length - best;
    publish(now_.noise, noise_after<kRecurrence>(loss, now_, team_.settings));
  }

  // The given strand is filled second, since it wins ties and most often wins.
  GBIO_DEVICE bool settles_strand(int best) const {
    if (now_.goal == Goal::kScoringOther) {
      publish(now_.other_score, best);
      publish(now_.matrix.reversed, false);
      publish(now_.goal, Goal::kScoringGiven);
      return false;
    }
    if (best >= now_.other_score) return true;
    publish(now_.matrix.reversed, true);
    publish(now_.goal, Goal::kEnding);
    return false;
  }

  GBIO_DEVICE void restore_coordinates() const {
    const Rows rows = now_.matrix.rows;
    const Node* nodes = GraphView(team_, now_.graph.half).nodes;
    int coordinate = rows.span.end;
    for (int chunk = rows.last & -kLanes; chunk + kLanes > rows.first; chunk -= kLanes) {
      const int row = chunk + warp::lane();
      const bool is_node = row >= 1 && row <= rows.last;
      const bool on_backbone = is_node && nodes[row].id() < now_.graph.backbone_length;
      Word24x8& position = team_.mine(&Scratch::records)[row].position;
      position = Word24x8::of(count_down(coordinate, on_backbone), position.lower());
    }
  }

  // The path has met the edge of the sliding band, so the layer starts over with its whole matrix.
  GBIO_DEVICE bool give_up_sliding() const {
    publish(now_.touched_band_edge, true);
    restore_coordinates();
    plan_fill(false);
    return false;
  }

  // Moves the stored band to where the traceback stopped. If the last move gained little, the path
  // does not follow the diagonal, and an upright band makes sure that it gains the band's width.
  GBIO_DEVICE bool move_band(const Cursor& cursor, int previous_column) const {
    const Matrix& matrix = now_.matrix;
    const Shape shape = matrix.shape;
    const int lanes = lanes_with_room(shape, cursor.row, shape.strips * kLanes);
    const Word24x8 position = team_.mine(&Scratch::records)[cursor.row].position;
    publish(now_.matrix.band,
            previous_column - cursor.column < lanes * shape.lane_columns()
                ? upright_band(cursor.column, lanes, shape)
                : band_through(position, cursor.column, lanes, matrix.rows, matrix.length, shape));
    publish(now_.pass, {cursor.row, cursor.column / (kLanes * shape.lane_columns()) + 1, false,
                        false, now_.pass.most_loss});
    publish(now_.cursor, cursor);
    publish(now_.band_has_missed, true);
    publish(now_.goal, Goal::kTracing);
    return false;
  }

  const Team& team_;
  Progress& now_;
  Costs<kRecurrence> costs_;
};

}  // namespace gbio::detail::poa
