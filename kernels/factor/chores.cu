// The small steps between the products of a blocked algorithm, and determinants.
//
// Work split: a thread takes an element of b, or an entry. For row exchanges, a warp takes some
//   columns of one entry.
// Memory: adjacent threads take adjacent elements. A warp does 32 exchanges at once: each lane
//   traces back where two rows' final contents come from, so the loads do not wait for each other.
// Invariants: a pivot outside the matrix exchanges nothing.
#include "kernels/common/warp.cuh"
#include "kernels/factor/launch.hpp"
#include "kernels/factor/lu.hpp"

namespace gbio::detail::factor {
namespace {

template <class T>
GBIO_DEVICE T expanded(const Job& job, std::int64_t entry, int row, int col) {
  const int count = job.list.rows;
  const int j = col < count ? col : col - count;
  const T v = row > j ? *job.a.at<T>(entry, row, j) : from_real<T>(row == j ? 1 : 0);
  return col < count ? v : v * conjugated(*job.list.at<T>(entry, j));
}

template <class T>
GBIO_DEVICE T* listed(Operand operand, std::int64_t entry, int row, int col) {
  if (operand.table == nullptr) return operand.at<T>(entry, row, col);
  operand.first = operand.table[entry];
  return operand.first == nullptr ? nullptr : operand.at<T>(0, row, col);
}

template <class T>
GBIO_DEVICE void do_element(const ChoreArgs& args, std::int64_t index) {
  const Job& job = args.job;
  const Operand& b = job.b;
  const int length = b.by_columns() ? b.rows : b.cols;
  const int lines = b.by_columns() ? b.cols : b.rows;
  const std::int64_t entry = index / length / lines;
  const auto along = static_cast<int>(index % length);
  const auto line = static_cast<int>(index / length % lines);
  const int row = b.by_columns() ? along : line;
  const int col = b.by_columns() ? line : along;
  if (args.chore == Chore::copy) {
    const T* from = listed<T>(job.a, entry, row, col);
    T* to = listed<T>(b, entry, row, col);
    if (from != nullptr && to != nullptr && holds(job.part, row, col)) *to = *from;
    return;
  }
  T& element = *b.at<T>(entry, row, col);
  if (args.chore == Chore::identity) {
    element = from_real<T>(row - col == job.offset ? 1 : 0);
  } else if (args.chore == Chore::conjugate) {
    element = conjugated(element);
  } else if (args.chore == Chore::expand) {
    element = expanded<T>(job, entry, row, col);
  } else {
    find_determinant(job.a, job.list, entry, element, static_cast<Real<T>*>(args.extra)[entry]);
  }
}

template <class T>
__global__ void __launch_bounds__(kChoreThreads) do_chore(const __grid_constant__ ChoreArgs args) {
  const Job& job = args.job;
  const bool per_entry = args.chore == Chore::find_zero;
  const std::int64_t count =
      per_entry ? job.batch_count : job.batch_count * job.b.rows * job.b.cols;
#pragma unroll 1
  for (std::int64_t index = std::int64_t{blockIdx.x} * kChoreThreads + threadIdx.x; index < count;
       index += std::int64_t{gridDim.x} * kChoreThreads) {
    if (per_entry) {
      job.report(index, first_zero_on_diagonal(InPlace<T>::of(job.a, index)));
    } else {
      do_element<T>(args, index);
    }
  }
}

// The exchange of one lane.
struct Exchange {
  int row, partner;
};

// The rows whose contents end up in this lane's two, after the exchanges of all lanes in turn.
GBIO_DEVICE Exchange sources_of(const Exchange& own) {
  Exchange source = own;
#pragma unroll 4
  for (int lane = warp::kLanes - 1; lane >= 0; --lane) {
    const int row = warp::from(own.row, lane);
    const int partner = warp::from(own.partner, lane);
    const auto undo = [&](int at) { return at == row ? partner : at == partner ? row : at; };
    source = {undo(source.row), undo(source.partner)};
  }
  return source;
}

template <class T>
__global__ void __launch_bounds__(kChoreThreads) exchange_rows(const __grid_constant__ Job job) {
  const int groups = divide_up(job.b.cols, kSwapColumns);
  const std::int64_t task = (std::int64_t{blockIdx.x} * kChoreThreads + threadIdx.x) / warp::kLanes;
  const std::int64_t entry = task / groups;
  if (entry >= job.batch_count) return;
  const int first = static_cast<int>(task % groups) * kSwapColumns;
  const auto b = InPlace<T>::of(job.b, entry);
#pragma unroll 1
  for (int done = 0; done < job.list.rows; done += warp::kLanes) {
    const int step = done + warp::lane();
    Exchange own{-1, -1};
    if (step < job.list.rows) {
      const int row = job.steps.adjoint ? job.list.rows - 1 - step : step;
      const int pivot = *job.list.at<std::int32_t>(entry, row);
      own = {row,
             pivot > job.offset && pivot - job.offset <= b.rows ? pivot - job.offset - 1 : row};
    }
    const Exchange source = sources_of(own);
    const int count = own.row == own.partner ? 0 : b.cols - first;
    T moved[kSwapColumns][2] = {};
#pragma unroll
    for (int c = 0; c < kSwapColumns; ++c) {
      if (c >= count) break;
      moved[c][0] = b(source.row, first + c);
      moved[c][1] = b(source.partner, first + c);
    }
    warp::sync();
#pragma unroll
    for (int c = 0; c < kSwapColumns; ++c) {
      if (c >= count) break;
      b(own.row, first + c) = moved[c][0];
      b(own.partner, first + c) = moved[c][1];
    }
    warp::sync();
  }
}

}  // namespace

Kernel<ChoreArgs> chore_kernel(NumberType type) {
  return with_element(type, []<class T>(T) { return kernel_handle<do_chore<T>>(); });
}

Kernel<Job> swap_kernel(NumberType type) {
  return with_element(type, []<class T>(T) { return kernel_handle<exchange_rows<T>>(); });
}

}  // namespace gbio::detail::factor
