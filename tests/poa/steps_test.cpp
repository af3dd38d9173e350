// The kernel's update, fill, traceback and skipping, each alone on one warp of the emulator. What a
// step takes from the one before comes from libspoa or from a plain loop here.

#include <gmock/gmock.h>

#include <cstring>
#include <functional>
#include <spoa/spoa.hpp>

#include "tests/support/emulator/builtins.hpp"  // Before any kernel source.

#include "gbio/buffer.hpp"
#include "kernels/poa/fill.cuh"
#include "kernels/poa/pieces.cuh"
#include "kernels/poa/scan.cuh"
#include "kernels/poa/skip.cuh"
#include "kernels/poa/traceback.cuh"
#include "kernels/poa/update.cuh"
#include "tests/poa/random_windows.hpp"

namespace gbio::detail::poa {
namespace {

constexpr int kLength = 400;
constexpr int kStoredLanes = 16;
constexpr int kNever = -1000000;

// A team's memory, and the same graph in libspoa. The sequences are added one by one.
class Bench {
 public:
  Bench(std::uint64_t seed, const PoaScores& scores, int length = 44, int error_percent = 20) {
    const test::WindowSet group = test::noisy_group(seed, length, 6, error_percent);
    for (const PoaSequence& sequence : group.windows[0]) {
      text_ += sequence.bases;
      offsets_.push_back(std::ssize(text_));
    }
    const std::vector<std::int64_t> one_window = {0, std::ssize(offsets_) - 1};
    std::vector<PoaOutcome> outcomes(1);
    const Poa routine{{one_window, offsets_, Span<const char>{text_.data(), std::ssize(text_)}},
                      {.offsets = one_window, .outcomes = outcomes},
                      {.scores = scores, .plain = true},
                      {kLength}};
    Plan plan{ctx_.info(), scratch_.data()};
    plan.call(routine,
              {{"warps", 1}, {"teams", 1}, {"ring_bytes", 3584}, {"band_lanes", kStoredLanes}});
    EXPECT_LE(plan.scratch_bytes(), scratch_.bytes());
    const auto& launch = std::get<Plan::Launch>(plan.steps().back());
    std::memcpy(&job, launch.argument.data(), sizeof job);
    shape_ = launch.shape;
    const int extend = scores.extend.value_or(scores.gap);
    engine_ = spoa::AlignmentEngine::Create(spoa::AlignmentType::kNW, scores.match, scores.mismatch,
                                            scores.gap, extend);
    add();
  }

  bool has_layer() const { return layer_index_ + 1 < std::ssize(offsets_); }
  Layer layer() const {
    const std::int64_t offset = offsets_[layer_index_];
    return {offset, static_cast<int>(offsets_[layer_index_ + 1] - offset), layer_index_};
  }
  std::string bases() const { return text_.substr(layer().offset, layer().length); }

  template <class T>
  T* array(Offset<T> offset) const {
    return reinterpret_cast<T*>(job.memory + offset.bytes);
  }
  const Node& node(int row) const { return array(job.scratch.nodes[graph.half])[row]; }
  int row_of(std::uint32_t id) const {
    int row = 1;
    while (row <= graph.rows && node(row).id() != static_cast<int>(id)) ++row;
    return row;
  }

  // Runs `step` in each lane of a warp.
  void run(const std::function<void(const Team&)>& step) const {
    const Call call{&job, &step};
    emulator::run({kernel_handle<make_call>().function, shape_, &call, sizeof call});
  }

  // The row that libspoa pairs each base of the layer with, or 0.
  std::vector<int> expected_pairs() const {
    std::vector<int> rows(layer().length);
    for (const auto& [id, position] : engine_->Align(bases(), reference)) {
      if (id >= 0 && position >= 0) rows[position] = row_of(id);
    }
    return rows;
  }

  // Adds the layer to both graphs, with libspoa's alignment.
  void add() {
    const std::vector<int> rows = expected_pairs();
    std::ranges::copy(rows, array(job.scratch.paired_rows));
    const auto first = std::ranges::find_if(rows, [](int row) { return row != 0; });
    const Alignment alignment =
        first == rows.end() ? Alignment{} : Alignment{0, layer().length, 0, *first};
    Growth growth{};
    run([&](const Team& team) {
      growth = Update(team, graph, layer(), alignment, false)
                   .run(layer_index_ % 3 == 0,
                        layer_index_ % 2 == 0 ? team.own_shared(Recurrence::tilted) : SharedPart{});
    });
    EXPECT_EQ(growth.status, PoaStatus::ok);
    graph = growth.graph;
    reference.AddAlignment(engine_->Align(bases(), reference), bases());
    ++layer_index_;
  }

  // The layer's matrix with its rows described, and with a band that holds every cell.
  template <Recurrence kRecurrence>
  Matrix describe(bool packed) const {
    Matrix matrix{};
    run([&](const Team& team) {
      const Shape shape = shape_for<kRecurrence>(team, layer().length, packed);
      const Rows rows = RowDescriber(team, graph, {0, graph.backbone_length}, true).run();
      matrix = {layer().offset, false, layer().length, rows, shape, {kStoredLanes, 0, 0}};
    });
    return matrix;
  }

  Job job{};
  Graph graph;
  spoa::Graph reference;

 private:
  struct Call {
    const Job* job;
    const std::function<void(const Team&)>* step;
  };

  static void make_call(Call call) {
    const Team team(*call.job);
    warp::sync();
    (*call.step)(team);
  }

  Context ctx_{Device::gpu()};
  Buffer<std::byte> scratch_{ctx_, 16 << 20};
  std::string text_;
  std::vector<std::int64_t> offsets_{0};
  LaunchShape shape_;
  std::unique_ptr<spoa::AlignmentEngine> engine_;
  int layer_index_ = 0;
};

// H and the vertical gaps of a global alignment, by row and column, from libspoa's graph.
struct PlainMatrix {
  using Plane = std::vector<std::vector<int>>;

  explicit PlainMatrix(const Bench& bench)
      : scoring(bench.job.settings.scoring),
        bases(bench.bases()),
        score(bench.graph.rows + 1, std::vector<int>(bases.size() + 1, kNever)),
        vertical{score, score} {
    score[0][0] = 0;
    add_horizontal_gaps(0);
    for (const spoa::Graph::Node* node : bench.reference.rank_to_node()) {
      const int row = bench.row_of(node->id);
      const char base = static_cast<char>(bench.reference.decoder(node->code));
      if (node->inedges.empty()) step_down(0, row, base);
      for (const auto* edge : node->inedges) step_down(bench.row_of(edge->tail->id), row, base);
      add_horizontal_gaps(row);
    }
  }

  void step_down(int above, int row, char base) {
    for (std::size_t j = 0; j <= bases.size(); ++j) {
      int& own = score[row][j];
      const int pair = j > 0 && bases[j - 1] == base ? scoring.match : scoring.mismatch;
      if (j > 0) own = std::max(own, score[above][j - 1] + pair);
      for (int line = 0; line < 2; ++line) {
        int& gap = vertical[line][row][j];
        gap = std::max({gap, score[above][j] + scoring.open[line],
                        vertical[line][above][j] + scoring.extend[line]});
        own = std::max(own, gap);
      }
    }
  }

  void add_horizontal_gaps(int row) {
    for (int j = 1; j <= std::ssize(bases); ++j) {
      for (int from = 0; from < j; ++from) {
        score[row][j] = std::max<int>(score[row][j], score[row][from] + scoring.gap(j - from));
      }
    }
  }

  Scoring scoring;
  std::string bases;
  Plane score;
  std::array<Plane, 2> vertical;
};

TEST(PoaSteps, UpdateMakesTheNodesAndEdgesOfSpoa) {
  for (int seed = 0; seed < 10; ++seed) {
    Bench bench(seed, {});
    while (bench.has_layer()) bench.add();
    ASSERT_EQ(bench.graph.rows, std::ssize(bench.reference.nodes()));
    ASSERT_EQ(bench.graph.edge_count, std::ssize(bench.reference.edges()));
    const Edge* edges = bench.array(bench.job.scratch.edges[bench.graph.half]);
    for (const auto& expected : bench.reference.nodes()) {
      const int row = bench.row_of(expected->id);
      const Node& node = bench.node(row);
      EXPECT_EQ(node.base(), bench.reference.decoder(expected->code));
      ASSERT_EQ(bench.node(row + 1).first_edge() - node.first_edge(), expected->inedges.size());
      for (const Edge* edge = edges + node.first_edge(); const auto* wanted : expected->inedges) {
        EXPECT_EQ(edge->tail(), bench.row_of(wanted->tail->id));
        EXPECT_LT(edge->tail(), row);
        EXPECT_EQ(edge++->weight(), wanted->weight);
      }
      for (const auto* aligned : expected->aligned_nodes) {
        const int other = bench.row_of(aligned->id);
        EXPECT_EQ(other - bench.node(other).column_index(), row - node.column_index());
      }
    }
  }
}

template <Recurrence kRecurrence, class Cells, int kWords>
void expect_plain_scores(const PoaScores& scores) {
  for (Bench bench(1, scores); bench.has_layer(); bench.add()) {
    const Matrix matrix = bench.describe<kRecurrence>(Cells::kPerWord == 2);
    ASSERT_EQ(matrix.shape.lane_words, kWords);
    PlainMatrix::Plane found(bench.graph.rows + 1, std::vector<int>(matrix.length + 1));
    bench.run([&](const Team& team) {
      fill_strips<kRecurrence, Tile<kRecurrence, Cells, kWords>>(
          team, bench.graph, matrix, {matrix.rows.last, 1, true, false, 0});
      const StoredCells<kRecurrence> cells(team, matrix);
      const int tilt = Costs<kRecurrence>{team.settings}.tilt();
      for_each_index(0, bench.graph.rows + 1, [&](int row) {
        for (int j = 0; j <= matrix.length; ++j) {
          found[row][j] = cells.score(row, cells.locate(j)) - tilt * j;
        }
      });
    });
    EXPECT_EQ(found, PlainMatrix(bench).score);
  }
}

TEST(PoaSteps, FillGivesEveryCellItsScore) {
  expect_plain_scores<Recurrence::tilted, PackedCells, kNarrowLaneWords>({3, -5, -4});
  expect_plain_scores<Recurrence::affine, WideCells, kWideLaneWords>({5, -4, -8, -6});
  expect_plain_scores<Recurrence::convex, PackedCells, kNarrowLaneWords>({5, -4, -8, -6, -10, -4});
}

// Stores the cells as a fill with cells of 32 bits does.
template <Recurrence kRecurrence>
void store_band(const Bench& bench, const Matrix& matrix, const PlainMatrix& plain) {
  constexpr int kWords = kWideLaneWords;
  const int tilt = Costs<kRecurrence>{bench.job.settings}.tilt();
  for (int row = 1; row <= bench.graph.rows; ++row) {
    for (int j = 0, horizontal = kNever; j <= matrix.length; ++j) {
      Word* cell = bench.array(bench.job.scratch.band) + j % kWords +
                   matrix.band.slot(row, j / kWords) * band_words(kWords, gap_planes(kRecurrence));
      cell[0] = plain.score[row][j] + tilt * j;
      if (gap_planes(kRecurrence) == 0) continue;
      horizontal = std::max(plain.score[row][j], horizontal + plain.scoring.extend[0]);
      cell[kWords] = plain.vertical[0][row][j];
      cell[2 * kWords] = horizontal;
    }
  }
}

template <Recurrence kRecurrence>
void expect_pairs_of_spoa(std::uint64_t seed, const PoaScores& scores) {
  for (Bench bench(seed, scores); bench.has_layer(); bench.add()) {
    const Matrix matrix = bench.describe<kRecurrence>(false);
    const PlainMatrix plain(bench);
    store_band<kRecurrence>(bench, matrix, plain);
    int end = 0;
    for (const spoa::Graph::Node* node : bench.reference.rank_to_node()) {
      const int row = bench.row_of(node->id);
      const bool is_better = end == 0 || plain.score[row].back() > plain.score[end].back();
      if (node->outedges.empty() && is_better) end = row;
    }
    int* const pairs = bench.array(bench.job.scratch.paired_rows);
    std::fill_n(pairs, matrix.length, -1);
    Cursor start{};
    bench.run([&](const Team& team) {
      start = Traceback<kRecurrence>(team, bench.graph, matrix)
                  .follow({Cursor::kDiagonal, end, matrix.length, 0});
    });
    EXPECT_EQ(start.state, Cursor::kDone);
    std::fill_n(pairs, start.column, 0);
    EXPECT_EQ(std::vector<int>(pairs, pairs + matrix.length), bench.expected_pairs());
  }
}

TEST(PoaSteps, TracebackPairsTheBasesAsSpoaDoes) {
  for (int seed = 0; seed < 5; ++seed) {
    expect_pairs_of_spoa<Recurrence::tilted>(seed, {3, -5, -4});
    expect_pairs_of_spoa<Recurrence::affine>(seed, {5, -4, -8, -6});
  }
}

// The layers are so noisy that some gaps cross from one tile to the next.
template <Recurrence kRecurrence>
void expect_pairs_from_one_box(std::uint64_t seed, const PoaScores& scores) {
  for (Bench bench(seed, scores, kLength - 60, 30); bench.has_layer(); bench.add()) {
    Progress now{.graph = bench.graph, .matrix = bench.describe<kRecurrence>(true), .box_count = 1};
    *bench.array(bench.job.scratch.pieces) = {.to = {bench.graph.rows, now.matrix.length},
                                              .is_last = 1};
    int* const pairs = bench.array(bench.job.scratch.paired_rows);
    std::fill_n(pairs, now.matrix.length, -1);
    bench.run([&](const Team& team) { align_pieces<kRecurrence>(team, now); });
    EXPECT_EQ(std::vector<int>(pairs, pairs + now.matrix.length), bench.expected_pairs());
  }
}

TEST(PoaSteps, ABoxOfSeveralTilesPairsTheBasesAsSpoaDoes) {
  for (int seed = 0; seed < 4; ++seed) {
    expect_pairs_from_one_box<Recurrence::tilted>(seed, {3, -5, -4});
    expect_pairs_from_one_box<Recurrence::linear>(seed, {3, -5, -4});
    expect_pairs_from_one_box<Recurrence::affine>(seed, {5, -4, -8, -6});
  }
}

template <Recurrence kRecurrence>
Skip skip_cells(const Team& team, Progress& now) {
  const Skipper<kRecurrence> skipper(team, now);
  const SharedPart shared = team.own_shared(kRecurrence);
  if (skipper.start() != Skip::kNeedsPass) return Skip::kNeedsMatrix;
  scan_seeds(team, now, shared.address);
  Skip next = Skip::kNeedsAnchors;
  while (next == Skip::kNeedsAnchors || next == Skip::kNeedsPass) {
    if (next == Skip::kNeedsPass) align_pieces<kRecurrence>(team, now);
    warp::sync();
    next = next == Skip::kNeedsPass ? skipper.use_boxes() : skipper.anchor();
  }
  return next;
}

template <Recurrence kRecurrence>
void expect_skipping(const PoaScores& scores) {
  for (Bench bench(1, scores, kLength - 20, 1); bench.has_layer(); bench.add()) {
    Progress now{
        .graph = bench.graph, .matrix = bench.describe<kRecurrence>(true), .is_acgt = true};
    int* const pairs = bench.array(bench.job.scratch.paired_rows);
    std::fill_n(pairs, now.matrix.length, -1);
    Skip outcome{};
    bench.run([&](const Team& team) { outcome = skip_cells<kRecurrence>(team, now); });
    EXPECT_EQ(outcome, Skip::kAligned);
    EXPECT_EQ(std::vector<int>(pairs, pairs + now.matrix.length), bench.expected_pairs());
  }
}

TEST(PoaSteps, SkippingPairsAccurateLayersAsSpoaDoesWithoutAMatrix) {
  expect_skipping<Recurrence::tilted>({3, -5, -4});
  expect_skipping<Recurrence::affine>({5, -4, -8, -6});
}

}  // namespace
}  // namespace gbio::detail::poa
