// A job whose entries have sizes or addresses of their own. Each is a Job of one entry.
#pragma once

#include "gbio/plan.hpp"
#include "gbio/ragged_batch.hpp"
#include "gbio/status.hpp"
#include "kernels/factor/tiling.hpp"

namespace gbio::detail::factor {

template <class T>
GBIO_INLINE Operand operand_of(const RaggedEntry<T>& entry) {
  return {entry.first, 0, entry.row_step, entry.col_step, entry.rows, entry.cols};
}

struct RaggedJob {
  Method method;
  NumberType type;
  Steps steps;
  bool is_square;     // Whether it must be.
  bool transposes_a;  // For an upper triangle.
  bool has_list;
  std::int64_t batch_count;
  AnyRagged a, b, list;  // For `logdet`, b has the signs.
  std::int32_t* info;

  // Sets `job` to that of one entry, and returns whether the entry is valid.
  template <class T>
  GBIO_INLINE bool find_entry(std::int64_t index, Job& job) const {
    const RaggedEntry<T> matrix = a.entry<T>(index);
    job = {.method = method, .type = type, .steps = steps, .batch_count = 1};
    job.a = operand_of(transposes_a ? matrix.transposed() : matrix);
    job.part = written_part(method);
    job.info = info == nullptr ? nullptr : info + index;
    bool is_valid = matrix.is_valid && matrix.rows <= kMaxExtent && matrix.cols <= kMaxExtent &&
                    (!is_square || matrix.rows == matrix.cols);
    if (has_list) {
      const RaggedEntry<std::int32_t> pivots = list.entry<std::int32_t>(index);
      job.list = operand_of(pivots);
      job.list.rows = matrix.rows < matrix.cols ? matrix.rows : matrix.cols;
      is_valid = is_valid && pivots.is_valid && pivots.rows >= job.list.rows &&
                 (pivots.row_step != 0 || job.list.rows <= 1);
    }
    if (steps.solve) {
      const RaggedEntry<T> sides = b.entry<T>(index);
      job.b = operand_of(sides);
      is_valid = is_valid && sides.is_valid && sides.rows == matrix.rows &&
                 (steps.invert ? sides.cols == matrix.cols : sides.cols <= kMaxExtent) &&
                 (sides.first != matrix.first || job.b.empty());
    }
    return is_valid;
  }

  GBIO_INLINE void reject(std::int64_t index) const {
    if (info != nullptr) info[index] = kBadEntry;
  }
};

constexpr int kRaggedThreads = 256;
constexpr int kRaggedWarps = kRaggedThreads / 32;
// The shared memory before the arena: that of a team, and a word for each warp.
constexpr int kArenaOffset = kTeamBytes + 4 * kRaggedWarps;

struct RaggedArgs {
  RaggedJob job;
  int entries;      // Those of a block: at most one for each thread.
  int arena_bytes;  // The shared memory for copies.
};

// For LU and Cholesky.
Kernel<RaggedArgs> ragged_kernel(Method method, NumberType type);

// A thread checks each entry. With `log_moduli` it then finds the determinant. Otherwise it writes
// the addresses of a, b and the list, or nulls, to three tables that follow each other.
struct SurveyArgs {
  RaggedJob job;
  void** tables;
  void* log_moduli;
};

Kernel<SurveyArgs> survey_kernel(NumberType type);

}  // namespace gbio::detail::factor
