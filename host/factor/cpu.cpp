// Each host thread is a team of one, and runs the kernels' algorithms on a copy of each entry.
#include "host/factor/cpu.hpp"

#include <algorithm>
#include <vector>

#include "host/runtime/parallel.hpp"
#include "kernels/factor/cholesky.hpp"
#include "kernels/factor/copies.hpp"
#include "kernels/factor/eigen.hpp"
#include "kernels/factor/lu.hpp"
#include "kernels/factor/qr.hpp"

namespace gbio::detail::factor {
namespace {

// A thread takes entries with about so many elements at a time.
constexpr std::int64_t kElementsPerTask = 1 << 14;

struct Solo {
  static constexpr int size = 1, rank = 0;

  static void sync() {}
  static void fetch(auto* copy, const auto* original) { *copy = *original; }
  static void await() {}
  static bool any_team(bool condition) { return condition; }
  static Split split(int /*cols*/) { return strips(); }
  static Split strips() { return {0, 1, 0, 1}; }
  static auto sum(auto value) { return value; }
  static auto sum_down(auto value, const Split& /*split*/) { return value; }
  static auto maximum(auto key) { return key; }
  static auto from_first(auto value) { return value; }
  static int winner(auto candidate) { return candidate.row; }
};

template <class T>
void run_entries(const Job& job, std::int64_t first, std::int64_t end) {
  std::vector<Quad<T>> quads(divide_up(CopyLayout<T>{job}.end, kPanel));
  auto* memory = reinterpret_cast<T*>(quads.data());
  Solo team;
  for (std::int64_t entry = first; entry < end; ++entry) {
    if (job.method == Method::lu) run_on_copy<Lu>(team, job, entry, memory);
    if (job.method == Method::cholesky) run_on_copy<Cholesky>(team, job, entry, memory);
    if (job.method == Method::qr) run_on_copy<Qr>(team, job, entry, memory);
    if (job.method == Method::eigen) run_on_copy<Eigen>(team, job, entry, memory);
  }
}

// Calls body(T{}, job, index) for each valid entry.
void for_valid_entries(const RaggedJob& ragged, int threads, const auto& body) {
  parallel_for(threads, ragged.batch_count, [&](int, std::int64_t index) {
    with_element(ragged.type, [&]<class T>(T) {
      Job job{};
      ragged.find_entry<T>(index, job) ? body(T{}, job, index) : ragged.reject(index);
    });
  });
}

}  // namespace

void run_on_cpu(const Job& job, int threads) {
  const std::int64_t elements = job.a.rows * (std::int64_t{job.a.cols} + job.b.cols);
  const std::int64_t per_task = kElementsPerTask / (elements + 1) + 1;
  parallel_for(threads, divide_up(job.batch_count, per_task), [&](int, std::int64_t task) {
    const std::int64_t end = std::min((task + 1) * per_task, job.batch_count);
    with_element(job.type, [&]<class T>(T) { run_entries<T>(job, task * per_task, end); });
  });
}

void run_on_cpu(const RaggedJob& ragged, int threads) {
  for_valid_entries(ragged, threads,
                    []<class T>(T, const Job& job, std::int64_t) { run_entries<T>(job, 0, 1); });
}

void find_determinants_on_cpu(const Job& job, void* log_moduli) {
  with_element(job.type, [&]<class T>(T) {
    for (std::int64_t entry = 0; entry < job.batch_count; ++entry) {
      find_determinant(job.a, job.list, entry, *job.b.at<T>(entry),
                       static_cast<Real<T>*>(log_moduli)[entry]);
    }
  });
}

void find_determinants_on_cpu(const RaggedJob& ragged, void* log_moduli) {
  for_valid_entries(ragged, 1, [&]<class T>(T, const Job& job, std::int64_t index) {
    find_determinant(job.a, job.list, 0, static_cast<T*>(ragged.b.base)[index],
                     static_cast<Real<T>*>(log_moduli)[index]);
    job.report(0, kEntryOk);
  });
}

}  // namespace gbio::detail::factor
