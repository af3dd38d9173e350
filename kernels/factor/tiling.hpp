// Where the entries of a block lie in shared memory, and the way in which they get there. The host
// works it out, since for a small matrix that is as much work as its factorisation.
#pragma once

#include "kernels/common/divisor.hpp"
#include "kernels/factor/job.hpp"

namespace gbio::detail::factor {

constexpr int kMaxThreads = 256;
// The shared memory through which the warps of a team combine their values.
constexpr int kTeamBytes = 1536;
// Those in which bulk copies are counted, with a gap that keeps the tiles aligned for them.
constexpr int kBulkBytes = 128;
// The bytes of a wide access.
constexpr int kWideBytes = 16;

// How a job is shared out.
struct Crew {
  int team;        // The threads of an entry: a power of two.
  int threads;     // Those of a block: the same, if the team has several warps.
  int rounds = 1;  // The entries that a team takes, one after another.

  int entries() const { return threads / team * rounds; }
};

// One direction of a copy, in elements.
struct Axis {
  std::int64_t global_step;
  int shared_step;
  int count;
};

// The tiles of one operand.
struct Slab {
  int offset;      // In bytes.
  int entry_step;  // In elements, like the next two.
  int row_step, col_step;
  // Whether the tiles are the bytes of the operand as they are, which wide accesses can copy.
  // After each entry's `accesses`, shared memory may have a `gap` of some more.
  bool is_image;
  Divisor accesses;
  int gap;

  // Otherwise a thread takes a *place*: a position along a line, and an index on the outer axis. It
  // then steps along the inner axis, which is the entries or, for large matrices, the lines. Where
  // there are fewer places than threads, several threads take turns on it.
  bool by_lines;
  Axis outer, inner;
  Divisor along, places, together;
};

// Whether an entry is small enough that the bytes of a block's tiles can be counted in an int.
inline bool is_measurable(const Job& job) {
  return (job.a.rows + 1) * (std::int64_t{job.a.cols} + job.b.cols + kPanel + 1) < 1 << 17;
}

class Tiling {
 public:
  // What the algorithm reads of `a`: aligned quads of row-major tiles, single elements, or wide
  // accesses to one row-major tile to which b is joined.
  enum class Access { quads, elements, joined };

  Tiling() = default;

  // The job must be measurable.
  Tiling(const Job& job, int element_bytes, const Crew& crew, Access access)
      : team(crew.team), entries(crew.entries()), has_images(access == Access::elements) {
    const bool by_quads = access == Access::quads;
    // The tiles follow the counter of bulk copies, or the memory of a team.
    bytes = has_images ? kBulkBytes : by_quads && crew.team > 32 ? kTeamBytes : 0;
    if (access == Access::joined) {
      join(job, element_bytes, crew.threads);
    } else {
      a = by_quads ? quad_slab(job.a, element_bytes)
                   : element_slab(job.a, element_bytes, true, job.method == Method::lu);
      place(a, job.a, element_bytes, crew.threads, has_images && job.method == Method::lu);
      b = element_slab(job.b, element_bytes, !by_quads);
      place(b, job.b, element_bytes, crew.threads);
    }
    list = element_slab(job.list, job.item_bytes(element_bytes), true);
    place(list, job.list, job.item_bytes(element_bytes), crew.threads);
    work_offset = bytes;
    work_bytes =
        by_quads && work_elements(job) > 0 ? work_elements(job) * element_bytes + kWideBytes : 0;
    bytes += entries * work_bytes;
  }

  int team, entries;
  bool has_images;
  int bytes;
  int work_offset, work_bytes;
  Slab a, b, list;

 private:
  // A pitch of an odd number of wide accesses spreads a column over all banks. The tiles of a
  // warp's teams are staggered, so that each goes on where the rows of the one before leave off.
  Slab quad_slab(const Operand& operand, int element_bytes) const {
    constexpr int kRound = 8;  // After so many wide accesses, the banks repeat.
    const int pitch = round_up(operand.cols, kPanel) * element_bytes / kWideBytes | 1;
    const int size = operand.rows * pitch;
    const int stagger = team < kRound ? team * pitch : team / 4;
    const int padded = team == 1 ? size | 1 : size + ((stagger - size) & (kRound - 1));
    const int per_access = kWideBytes / element_bytes;
    return {.entry_step = padded * per_access, .row_step = pitch * per_access, .col_step = 1};
  }

  // The columns of b become further columns for LU, and further rows for Cholesky.
  void join(const Job& job, int element_bytes, int threads) {
    const bool is_beside = job.method == Method::lu;
    const int per_access = kWideBytes / element_bytes;
    const int cols = job.a.cols + (is_beside ? job.b.cols : 0);
    const int rows = job.a.rows + (is_beside ? 0 : job.b.cols);
    const int pitch = (divide_up(cols, per_access) | 1) * per_access;
    a = {.entry_step = rows * pitch, .row_step = pitch, .col_step = 1};
    b = {.row_step = is_beside ? pitch : 1, .col_step = is_beside ? 1 : pitch};
    place(a, job.a, element_bytes, threads);
    place(b, job.b, element_bytes, threads);
    b.offset = a.offset + job.a.cols * (is_beside ? 1 : pitch) * element_bytes;
  }

  // An odd pitch, and an odd multiple of the team between entries, give each lane a bank of its
  // own. An image is worth the conflicts that it has, unless its lines are multiples of 4. If the
  // lanes only `go_down` its columns, gaps between the entries remove those too.
  Slab element_slab(const Operand& operand, int item_bytes, bool takes_columns,
                    bool go_down = false) const {
    const bool by_columns = operand.by_columns() && (takes_columns || operand.cols == 1);
    const int length = by_columns ? operand.rows : operand.cols;
    const int lines = by_columns ? operand.cols : operand.rows;
    const int size = length * lines;
    const bool is_packed =
        (length == 1 || (by_columns ? operand.row_step : operand.col_step) == 1) &&
        (lines == 1 || (by_columns ? operand.col_step : operand.row_step) == length) &&
        operand.stride == size;
    const bool has_conflicts = length % 4 == 0 && lines > 1;
    const bool takes_gaps = go_down && by_columns && team * item_bytes >= kWideBytes;
    const bool is_image = has_images && is_packed && (!has_conflicts || takes_gaps) &&
                          entries * size * item_bytes % kWideBytes == 0 &&
                          reinterpret_cast<std::uintptr_t>(operand.first) % kWideBytes == 0;
    const int pitch = is_image || lines == 1 ? length : length | 1;
    const bool is_staggered = entries > 1 && size > 0 && (!is_image || has_conflicts);
    const int entry_step =
        is_staggered ? (divide_up(pitch * lines, team) | 1) * team : pitch * lines;
    return {.entry_step = entry_step,
            .row_step = by_columns ? 1 : pitch,
            .col_step = by_columns && lines > 1 ? pitch : 1,
            .is_image = is_image,
            .accesses = divisor_of(size * item_bytes / kWideBytes),
            .gap = (entry_step - size) * item_bytes / kWideBytes};
  }

  static Divisor divisor_of(int value) { return Divisor::of(value < 1 ? 1 : value); }

  // Gives a slab its memory and its walk.
  void place(Slab& slab, const Operand& operand, int item_bytes, int threads,
             bool is_whole = false) {
    slab.offset = bytes;
    bytes = round_up(bytes + entries * slab.entry_step * item_bytes, kWideBytes);
    const Axis rows{operand.row_step, slab.row_step, operand.rows};
    const Axis cols{operand.col_step, slab.col_step, operand.cols};
    const Axis batch{operand.stride, slab.entry_step, entries};
    const Axis lines = operand.by_columns() ? cols : rows;
    const int length = operand.by_columns() ? operand.rows : operand.cols;
    // Setting out for a place costs as much as many steps, so the inner axis should be long.
    const bool has_few = entries == 1 || (is_whole && length > 24 && lines.count > 3 * entries);
    slab.by_lines = lines.count > entries && (length >= 32 || has_few);
    slab.outer = slab.by_lines ? batch : lines;
    slab.inner = slab.by_lines ? lines : batch;
    slab.along = divisor_of(length);
    slab.places = divisor_of(slab.outer.count * length);
    slab.together = divisor_of(threads / slab.places.value);
  }
};

}  // namespace gbio::detail::factor
