#include "host/ragged/cpu.hpp"

#include <algorithm>
#include <functional>

#include "gbio/status.hpp"
#include "host/runtime/parallel.hpp"

namespace gbio::detail::ragged {
namespace {

template <class T>
void map_entry(const Problem& problem, const Job& job, std::int64_t entry) {
  const auto alpha = problem.factor<Wide<T>>(problem.alpha, entry);
  const auto beta = problem.factor<Wide<T>>(problem.beta, entry);
  for (int i = 0; i < job.m; ++i) {
    const T x = *job.a.at<T>(i);
    const T y = problem.b.is_used ? *job.b.at<T>(i) : x;
    if (problem.map == blas::MapOp::swap) *job.a.at<T>(i) = y;
    *job.c.at<T>(i) = mapped(problem.map, alpha, beta, x, y);
  }
}

// By halves, so that rounding errors grow slowly.
template <class Fold>
Fold fold_range(const Problem& problem, const Job& job, int first, int count) {
  using T = typename Fold::Element;
  constexpr int kLongestRun = 256;
  if (count > kLongestRun) {
    Fold fold = fold_range<Fold>(problem, job, first, count / 2);
    fold.merge(fold_range<Fold>(problem, job, first + count / 2, count - count / 2));
    return fold;
  }
  Fold fold{};
  for (int i = first; i < first + count; ++i) {
    const T x = *job.a.at<T>(i);
    blas::add_term(fold, x, Fold::kProduct ? *job.b.at<T>(i) : x, problem.a.conjugate, i);
  }
  return fold;
}

template <class T>
void multiply_entry(const Problem& problem, const Job& job, std::int64_t entry) {
  const level3::Blend<T> blend = problem.blend<T>(job, entry);
  for (int i = 0; i < job.m; ++i) {
    for (int j = 0; j < job.n; ++j) {
      if (!problem.touches(i, j)) continue;
      Wide<T> sum{};
      for (int l = 0; l < (blend.needs_sum() ? job.k : 0); ++l) {
        sum = multiply_add(conjugate_if(problem.a.conjugate, widen(*job.a.at<T>(i, l))),
                           conjugate_if(problem.b.conjugate, widen(*job.b.at<T>(j, l))), sum);
      }
      level3::update_element(blend, *job.c.at<T>(i, j), sum, problem.is_hermitian && i == j);
    }
  }
}

template <class T>
void solve_entry(const Problem& problem, const Job& job, std::int64_t entry) {
  if constexpr (sizeof(T) > 2) {
    for (int side = 0; side < job.n; ++side) problem.solve_side<T>(job, entry, side);
  }
}

template <class T>
void transpose_entry(const Problem& problem, const Job& job, std::int64_t) {
  for (int i = 0; i < job.m; ++i) {
    for (int j = 0; j < job.n; ++j) {
      T value = *job.a.at<T>(i, j);
      if (problem.a.conjugate)
        value.values[sizeof(T) - 1] ^= 0x80;  // The sign of the imaginary part.
      *job.c.at<T>(i, j) = value;
    }
  }
}

struct EntryWork {
  Job (Problem::*job)(std::int64_t, Kind) const;
  void (*run)(const Problem&, const Job&, std::int64_t);
};

EntryWork work_of(const Problem& problem, NumberType type) {
  if (problem.kind == Kind::transpose) {
    return with_size(problem.c.view.element_bytes, []<class T>(T) {
      return EntryWork{&Problem::job<T>, transpose_entry<T>};
    });
  }
  if (problem.kind == Kind::reduce) {
    return blas::with_fold(problem.reduce, type, []<class Fold>(Fold) {
      return EntryWork{&Problem::job<typename Fold::Element>,
                       [](const Problem& own, const Job& job, std::int64_t entry) {
                         own.emit(fold_range<Fold>(own, job, 0, job.m), entry);
                       }};
    });
  }
  return with_type(type, [&]<class T>(T) {
    return EntryWork{&Problem::job<T>, problem.kind == Kind::map     ? map_entry<T>
                                       : problem.kind == Kind::solve ? solve_entry<T>
                                                                     : multiply_entry<T>};
  });
}

}  // namespace

void run_on_cpu(const Problem& problem, NumberType type, int threads) {
  constexpr int kSharesPerThread = 16;
  const EntryWork work = work_of(problem, type);
  const std::int64_t share = problem.batch_count / (kSharesPerThread * threads) + 1;
  parallel_for(threads, divide_up(problem.batch_count, share), [&](int, std::int64_t number) {
    const std::int64_t end = std::min(problem.batch_count, (number + 1) * share);
    for (std::int64_t entry = number * share; entry < end; ++entry) {
      const Job job = std::invoke(work.job, problem, entry, problem.kind);
      if (problem.status != nullptr) problem.status[entry] = job.is_valid ? kEntryOk : kBadEntry;
      if (job.is_valid) work.run(problem, job, entry);
    }
  });
}

}  // namespace gbio::detail::ragged
