#include "host/factor/blocked.hpp"

#include <algorithm>
#include <complex>

#include "gbio/matmul.hpp"
#include "host/factor/policy.hpp"

namespace gbio::detail::factor {
namespace {

// Calls body(T{}) with the element type as callers know it.
template <class Body>
void with_public_element(NumberType type, const Body& body) {
  with_element(type, [&]<class T>(T) {
    body(std::conditional_t<kIsComplex<T>, std::complex<Real<T>>, T>{});
  });
}

// Addresses in scratch memory may be null while a plan is measured, so this is done on integers.
void* advanced(void* address, std::int64_t bytes) {
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) + bytes);
}

class Blocked {
 public:
  Blocked(const Job& job, int panel, Plan& plan)
      : job_(job), panel_(panel), element_bytes_(element_bytes_of(job.type)), plan_(plan) {}

  void run() {
    if (job_.steps.conjugate) chore(Chore::conjugate, job_.b);
    if (job_.method == Method::lu) run_lu();
    if (job_.method == Method::cholesky) run_cholesky();
    if (job_.method == Method::qr) run_qr();
    if (job_.steps.conjugate) chore(Chore::conjugate, job_.b);
  }

 private:
  static constexpr Op kAdjoint = Op::conjugate_transpose;

  void run_lu() {
    const Steps& steps = job_.steps;
    const Operand& a = job_.a;
    const Operand& b = job_.b;
    if (steps.factor) factor_lu(0, a.cols);
    if (steps.invert) {
      plan_chore(Chore::find_zero, job_, plan_);
      chore(Chore::identity, b);
    }
    if (!steps.solve) return;
    if (steps.adjoint) {
      solve(Side::left, Triangle::upper, kAdjoint, Diagonal::stored, a, b);
      solve(Side::left, Triangle::lower, kAdjoint, Diagonal::unit, a, b);
      exchange_rows(0, a.rows, b);
    } else {
      exchange_rows(0, a.rows, b);
      solve(Side::left, Triangle::lower, Op::none, Diagonal::unit, a, b);
      solve(Side::left, Triangle::upper, Op::none, Diagonal::stored, a, b);
    }
  }

  // Factors `cols` columns from the diagonal element k on. Halving gives most of the work to
  // products with long sums.
  void factor_lu(int k, int cols) {
    const int rows = job_.a.rows - k;
    if (cols <= panel_width(k)) return factor_panel(k, rows, cols);
    const int left = rows <= panel_width(k) ? rows : first_half(std::min(rows, cols));
    const int right = cols - left;
    factor_lu(k, left);
    exchange_rows(k, left, block(job_.a, k, k + left, rows, right));
    const Operand beside = block(job_.a, k, k + left, left, right);
    solve(Side::left, Triangle::lower, Op::none, Diagonal::unit, block(job_.a, k, k, left, left),
          beside);
    if (left == rows) return;
    const Operand below = block(job_.a, k + left, k, rows - left, left);
    multiply(Op::none, -1, below, beside, 1, block(job_.a, k + left, k + left, rows - left, right));
    factor_lu(k + left, right);
    exchange_rows(k + left, std::min(rows - left, right), below);
  }

  void run_cholesky() {
    if (job_.steps.factor) factor_cholesky(0, job_.a.rows);
    if (!job_.steps.solve) return;
    solve(Side::left, Triangle::lower, Op::none, Diagonal::stored, job_.a, job_.b);
    solve(Side::left, Triangle::lower, kAdjoint, Diagonal::stored, job_.a, job_.b);
  }

  void factor_cholesky(int k, int order) {
    if (order <= panel_ && fits_shared_memory(panel_job(k, order, order), plan_.device())) {
      return factor_panel(k, order, order);
    }
    const int top = first_half(order);
    const int rest = order - top;
    factor_cholesky(k, top);
    const Operand below = block(job_.a, k + top, k, rest, top);
    solve(Side::right, Triangle::lower, kAdjoint, Diagonal::stored, block(job_.a, k, k, top, top),
          below);
    with_public_element(job_.type, [&]<class T>(T) {
      plan_.call(Herk{Triangle::lower, Op::none, -1, view<T>(below), 1,
                      view<T>(block(job_.a, k + top, k + top, rest, rest))});
    });
    factor_cholesky(k + top, rest);
  }

  void run_qr() {
    const Steps& steps = job_.steps;
    if (steps.factor) factor_qr();
    if (steps.form_q) form_q();
    if (steps.apply_q) apply_q(steps.adjoint);
    if (!steps.solve) return;
    plan_chore(Chore::find_zero, job_, plan_);
    const int n = job_.a.cols;
    const Operand r = block(job_.a, 0, 0, n, n);
    const Operand x = block(job_.b, 0, 0, n, job_.b.cols);
    if (steps.adjoint) {
      solve(Side::left, Triangle::upper, kAdjoint, Diagonal::stored, r, x);
      chore(Chore::identity, block(job_.b, n, 0, job_.b.rows - n, job_.b.cols), job_.b.rows);
      apply_q(false);
    } else {
      apply_q(true);
      solve(Side::left, Triangle::upper, Op::none, Diagonal::stored, r, x);
    }
  }

  void factor_qr() {
    const Operand& a = job_.a;
    for (int k = 0; k < job_.list.rows;) {
      const int count = std::min(panel_width(k), job_.list.rows - k);
      factor_panel(k, a.rows - k, count);
      const Operand rest = block(a, k, k + count, a.rows - k, a.cols - k - count);
      const Plan::ScratchScope scope{plan_};
      if (!rest.empty()) reflect(expand(k, count), true, rest);
      k += count;
    }
  }

  void form_q() {
    const Operand& a = job_.a;
    const int total = job_.list.rows;
    chore(Chore::identity, block(a, 0, total, a.rows, a.cols - total), total);
    for (int k = (total - 1) & -panel_; k >= 0; k -= panel_) {
      const int count = std::min(panel_, total - k);
      const Plan::ScratchScope scope{plan_};
      const Operand vectors = expand(k, count);
      chore(Chore::identity, block(a, 0, k, a.rows, count), k);
      reflect(vectors, false, block(a, k, k, a.rows - k, a.cols - k));
    }
  }

  void apply_q(bool adjoint) {
    const Operand& b = job_.b;
    const int last = (job_.list.rows - 1) & -panel_;
    for (int done = 0; done <= last && !b.empty(); done += panel_) {
      const int k = adjoint ? done : last - done;
      const Plan::ScratchScope scope{plan_};
      reflect(expand(k, std::min(panel_, job_.list.rows - k)), adjoint,
              block(b, k, 0, b.rows - k, b.cols));
    }
  }

  // Writes out `count` reflectors from k on as [V, Z], where Z = V diag(tau)^H.
  Operand expand(int k, int count) {
    Job part = panel_job(k, job_.a.rows - k, count);
    part.b = scratch_operand(job_, part.a.rows, 2 * count, plan_);
    plan_chore(Chore::expand, part, plan_);
    return part.b;
  }

  // The reflectors' product is I - V M^-1 Z^H, where M is the upper triangle of Z^H V with ones on
  // its diagonal.
  void reflect(const Operand& vectors, bool adjoint, const Operand& c) {
    const int count = vectors.cols / 2;
    const Operand v = block(vectors, 0, 0, vectors.rows, count);
    const Operand z = block(vectors, 0, count, vectors.rows, count);
    const Operand m = scratch_operand(job_, count, count, plan_);
    const Operand weights = scratch_operand(job_, count, c.cols, plan_);
    multiply(kAdjoint, 1, z, v, 0, m);
    multiply(kAdjoint, 1, adjoint ? v : z, c, 0, weights);
    solve(Side::left, Triangle::upper, adjoint ? kAdjoint : Op::none, Diagonal::unit, m, weights);
    multiply(Op::none, -1, adjoint ? z : v, weights, 1, c);
  }

  // A multiple of a power of two suits the products' tiles. The last halves, which single kernels
  // factor, should rather be equal.
  int first_half(int count) const {
    int unit = count <= 2 * panel_ ? 8 : std::min(panel_, 64);
    while (unit > 1 && unit >= count) unit /= 2;
    return round_up(count / 2, unit);
  }

  // The most columns from the diagonal element k on that one kernel is to factor.
  int panel_width(int k) const {
    int width = panel_;
    while (width > kLeastPanel &&
           !fits_shared_memory(panel_job(k, job_.a.rows - k, width), plan_.device())) {
      width /= 2;
    }
    return width;
  }

  Job panel_job(int k, int rows, int cols) const {
    Job part = job_;
    part.steps = {.factor = true};
    part.a = block(job_.a, k, k, rows, cols);
    part.b = {};
    if (job_.method != Method::cholesky) part.list = list_part(k, std::min(rows, cols));
    if (job_.method == Method::qr) part.info = nullptr;
    part.offset = k;
    return part;
  }

  void factor_panel(int k, int rows, int cols) {
    const Job part = panel_job(k, rows, cols);
    plan_job(part, single_launch_policy(part, plan_.device()), plan_);
  }

  // Applies `count` pivots from k on to b, whose first row is row k of the matrix.
  void exchange_rows(int k, int count, const Operand& b) {
    Job part = job_;
    part.b = b;
    part.list = list_part(k, count);
    part.offset = k;
    const std::int64_t warps = job_.batch_count * divide_up(b.cols, kSwapColumns);
    const auto blocks = static_cast<unsigned>(divide_up(warps, kChoreThreads / 32));
    plan_.launch(swap_kernel(job_.type), {{blocks}, {kChoreThreads}}, part);
  }

  void chore(Chore which, const Operand& b, int offset = 0) {
    Job part = job_;
    part.b = b;
    part.offset = offset;
    plan_chore(which, part, plan_);
  }

  // c = alpha * op(a) * b + beta * c.
  void multiply(Op op, int alpha, const Operand& a, const Operand& b, int beta, const Operand& c) {
    with_public_element(job_.type, [&]<class T>(T) {
      plan_.call(Gemm{op, Op::none, alpha, view<T>(a), view<T>(b), beta, view<T>(c)});
    });
  }

  void solve(Side side, Triangle triangle, Op op, Diagonal diagonal, const Operand& a,
             const Operand& b) {
    if (b.empty()) return;
    with_public_element(job_.type, [&]<class T>(T) {
      plan_.call(Trsm{side, triangle, op, diagonal, 1, view<T>(a), view<T>(b)});
    });
  }

  Operand block(Operand whole, int row, int col, int rows, int cols) const {
    whole.first =
        advanced(whole.first, (row * whole.row_step + col * whole.col_step) * element_bytes_);
    whole.rows = rows;
    whole.cols = cols;
    return whole;
  }

  Operand list_part(int first, int count) const {
    Operand part = job_.list;
    part.first = advanced(part.first, first * part.row_step * job_.item_bytes(element_bytes_));
    part.rows = count;
    return part;
  }

  template <class T>
  MatrixBatch<T> view(const Operand& operand) const {
    // The steps are equal only if there is a single row or column.
    const bool by_columns = operand.row_step == operand.col_step
                                ? operand.rows > operand.cols
                                : operand.row_step < operand.col_step;
    const auto [inc, ld] = std::minmax(operand.row_step, operand.col_step);
    const Order order = by_columns ? Order::column_major : Order::row_major;
    MatrixLayout layout{operand.rows,   operand.cols,     ld, order,
                        operand.stride, job_.batch_count, inc};
    layout.ld = std::max(ld, (layout.inner() - 1) * inc + 1);
    return {static_cast<T*>(advanced(operand.first, -layout.offset(0) * element_bytes_)), layout};
  }

  const Job& job_;
  int panel_;
  int element_bytes_;
  Plan& plan_;
};

}  // namespace

Operand scratch_operand(const Job& job, int rows, int cols, Plan& plan) {
  const int ld = round_up(rows, kPanel);  // Aligned lines are read with wide loads.
  const std::int64_t stride = std::int64_t{ld} * cols;
  return {plan.scratch<char>(job.batch_count * stride * element_bytes_of(job.type)),
          stride,
          1,
          ld,
          rows,
          cols};
}

void plan_blocked(const Job& job, int panel, Plan& plan) {
  if (job.batch_count > 0) Blocked{job, panel, plan}.run();
}

}  // namespace gbio::detail::factor
