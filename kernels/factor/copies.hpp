// Runs an algorithm on a copy of one entry, whose sizes only the team needs to know.
#pragma once

#include "kernels/factor/matrix.hpp"

namespace gbio::detail::factor {

// Where the copies lie, in elements from the start of their memory.
template <class T>
struct CopyLayout {
  int pitch;
  std::int64_t b, list, work, end;

  // A pitch of an odd number of wide accesses spreads a column over all banks.
  GBIO_STEP explicit CopyLayout(const Job& job)
      : pitch((divide_up(job.a.cols, kPanel) * (kPanel / kPerAccess) | 1) * kPerAccess),
        b(std::int64_t{job.a.rows} * pitch),
        list(b + std::int64_t{job.b.rows} * job.b.cols),
        work(round_up(list + job.list.rows, kPanel)),
        end(work + work_elements(job)) {}

 private:
  static constexpr int kPerAccess = alignof(Quad<T>) / sizeof(T);
};

// Calls move(element of the tile, element of the operand), in the order of the operand's memory.
template <class Team, class T, class Move>
GBIO_STEP void for_each_pair(const Team& team, const Tile<T>& tile, const Operand& operand,
                             std::int64_t entry, Part part, const Move& move) {
  if (operand.empty()) return;
  const bool by_columns = operand.by_columns();
  const int length = by_columns ? operand.rows : operand.cols;
  const int lines = by_columns ? operand.cols : operand.rows;
  int position = team.rank % length;
  GBIO_NO_UNROLL
  for (int line = team.rank / length; line < lines; line += team.size / length) {
    const int row = by_columns ? position : line;
    const int col = by_columns ? line : position;
    if (holds(part, row, col)) move(&tile(row, col), operand.at<T>(entry, row, col));
    position += team.size % length;
    if (position >= length) position -= length, ++line;
  }
}

// Copies an entry to the first rows and columns of `tiles`, runs the algorithm, and copies the
// results back. The team's `fetch` may end as late as its `await`.
template <class Algorithm, class Team, class Tiles>
GBIO_STEP void run_through(Team& team, const Job& job, std::int64_t entry, const Tiles& tiles) {
  const auto load = [&](auto* copy, const auto* original) { team.fetch(copy, original); };
  const auto store = [](const auto* copy, auto* original) { *original = *copy; };
  for_each_pair(team, tiles.a, job.a, entry, job.part, load);
  if (!job.steps.invert) for_each_pair(team, tiles.b, job.b, entry, Part::all, load);
  if (!job.steps.factor) for_each_pair(team, tiles.list, job.list, entry, Part::all, load);
  team.await();

  const int info = run_entry<Algorithm>(team, job, tiles);
  // An infinity can spread to the padding, and fail there.
  if (team.rank == 0) job.report(entry, info <= job.a.cols ? info : 0);
  team.sync();

  if (job.writes_a()) for_each_pair(team, tiles.a, job.a, entry, written_part(job.method), store);
  for_each_pair(team, tiles.b, job.b, entry, Part::all, store);
  if (job.steps.factor && job.list.has_address()) {
    for_each_pair(team, tiles.list, job.list, entry, Part::all, store);
  }
}

// `memory` is aligned like a quad.
template <class Algorithm, class T, class Team>
GBIO_STEP void run_on_copy(Team& team, const Job& job, std::int64_t entry, T* memory) {
  using Item = typename Algorithm::template Item<T>;
  const CopyLayout<T> at{job};
  const Entry<Tile, T, Item> tiles{{memory, at.pitch, job.a.rows, job.a.cols},
                                   {memory + at.b, job.b.cols, job.b.rows, job.b.cols},
                                   {reinterpret_cast<Item*>(memory + at.list), 1, job.list.rows, 1},
                                   memory + at.work};
  run_through<Algorithm>(team, job, entry, tiles);
}

}  // namespace gbio::detail::factor
