// The vector and matrix routines on lists of arrays. They take the arguments of those in
// arrays.cpp.

#include "gbio/ragged.hpp"

#include <nanobind/stl/complex.h>

#include "host/python/lists.hpp"

namespace gbio::python {
namespace {

using Factor = std::complex<double>;
using Arrays = nb::handle;

// The operands of one ragged call, in the order in which they were listed.
template <class T>
struct Views : Operands<T> {
  const RaggedTables* tables;

  RaggedVectorBatch<T> vector(int operand) const { return tables[operand].vectors<T>(); }
  RaggedMatrixBatch<T> matrix(int operand) const { return tables[operand].matrices<T>(); }
};

// Runs the Ragged that make(Views<T>) returns.
template <class Make>
void run_on(const Context& ctx, const char* routine, const Lists& lists, const Make& make) {
  with_operands(routine, lists, lists.count(), [&]<class T>(const Operands<T>& as) {
    lists.run(ctx, [&](const RaggedTables* tables) { make(Views<T>{as, tables}).run(ctx); });
  });
}

template <class Make>
void run_on_vectors(const Context& ctx, const char* routine,
                    std::initializer_list<ListOperand> operands, const Make& make) {
  run_on(ctx, routine, Lists{routine, operands, true}, make);
}

template <class Make>
void run_on_matrices(const Context& ctx, const char* routine, bool reproducible,
                     std::initializer_list<ListOperand> operands, const Make& make) {
  if (reproducible) detail::refuse(routine, "reproducible is not for lists of arrays");
  run_on(ctx, routine, Lists{routine, operands, false}, make);
}

template <class Make>
void run_sums(const Context& ctx, const char* routine, bool reproducible,
              std::initializer_list<ListOperand> operands, const Make& make) {
  if (reproducible) detail::refuse(routine, "reproducible is not for lists of arrays");
  run_on_vectors(ctx, routine, operands, make);
}

void ragged_copy(const Context& ctx, Arrays x, Arrays y) {
  run_on_vectors(ctx, "copy", {{"x", x, "n"}, {"y", y, "n", true}},
                 [](auto as) { return Ragged::copy(as.vector(0), as.vector(1)); });
}

void ragged_swap(const Context& ctx, Arrays x, Arrays y) {
  run_on_vectors(ctx, "swap", {{"x", x, "n", true}, {"y", y, "n", true}},
                 [](auto as) { return Ragged::swap(as.vector(0), as.vector(1)); });
}

void ragged_scal(const Context& ctx, Factor alpha, Arrays x) {
  run_on_vectors(ctx, "scal", {{"x", x, "n", true}},
                 [&](auto as) { return Ragged::scal(as.scalar("alpha", alpha), as.vector(0)); });
}

void ragged_axpy(const Context& ctx, Factor alpha, Arrays x, Arrays y) {
  run_on_vectors(ctx, "axpy", {{"x", x, "n"}, {"y", y, "n", true}}, [&](auto as) {
    return Ragged::axpy(as.scalar("alpha", alpha), as.vector(0), as.vector(1));
  });
}

void ragged_axpby(const Context& ctx, Factor alpha, Factor beta, Arrays x, Arrays y) {
  run_on_vectors(ctx, "axpby", {{"x", x, "n"}, {"y", y, "n", true}}, [&](auto as) {
    return Ragged::axpby(as.scalar("alpha", alpha), as.vector(0), as.scalar("beta", beta),
                         as.vector(1));
  });
}

void ragged_multiply(const Context& ctx, Arrays x, Arrays y, Arrays out) {
  run_on_vectors(
      ctx, "multiply", {{"x", x, "n"}, {"y", y, "n"}, {"out", out, "n", true}},
      [](auto as) { return Ragged::multiply(as.vector(0), as.vector(1), as.vector(2)); });
}

void ragged_divide(const Context& ctx, bool keep_zeros, Arrays x, Arrays y, Arrays out) {
  run_on_vectors(
      ctx, "divide", {{"x", x, "n"}, {"y", y, "n"}, {"out", out, "n", true}}, [&](auto as) {
        return Ragged::divide(as.vector(0), as.vector(1), as.vector(2), {}, {keep_zeros});
      });
}

void ragged_dot(const Context& ctx, bool reproducible, bool conjugate, Arrays x, Arrays y,
                const Output& out) {
  run_sums(ctx, "dot", reproducible, {{"x", x, "n"}, {"y", y, "n"}}, [&]<class T>(Views<T> as) {
    const Span<T> result = as.template values<T>("out", out);
    return conjugate ? Ragged::dotc(as.vector(0), as.vector(1), result)
                     : Ragged::dot(as.vector(0), as.vector(1), result);
  });
}

void ragged_nrm2(const Context& ctx, bool reproducible, Arrays x, const Output& out) {
  run_sums(ctx, "nrm2", reproducible, {{"x", x, "n"}}, [&]<class T>(Views<T> as) {
    return Ragged::nrm2(as.vector(0), as.template values<RealOf<T>>("out", out));
  });
}

void ragged_asum(const Context& ctx, bool reproducible, Arrays x, const Output& out) {
  run_sums(ctx, "asum", reproducible, {{"x", x, "n"}}, [&]<class T>(Views<T> as) {
    return Ragged::asum(as.vector(0), as.template values<RealOf<T>>("out", out));
  });
}

void ragged_iamax(const Context& ctx, Arrays x, const Output& out) {
  run_on_vectors(ctx, "iamax", {{"x", x, "n"}}, [&](auto as) {
    return Ragged::iamax(as.vector(0), as.template values<std::int64_t>("out", out));
  });
}

void ragged_gemv(const Context& ctx, bool reproducible, Factor alpha, Factor beta, Arrays a,
                 Arrays x, Arrays y) {
  run_on_matrices(ctx, "gemv", reproducible, {{"a", a, "mk"}, {"x", x, "k"}, {"y", y, "m", true}},
                  [&](auto as) {
                    return Ragged::gemv(Op::none, as.scalar("alpha", alpha), as.matrix(0),
                                        as.vector(1), as.scalar("beta", beta), as.vector(2));
                  });
}

void ragged_matmul(const Context& ctx, bool reproducible, Factor alpha, Factor beta, Arrays a,
                   Arrays b, Arrays c) {
  run_on_matrices(ctx, "matmul", reproducible,
                  {{"a", a, "mk"}, {"b", b, "kn"}, {"c", c, "mn", true}}, [&](auto as) {
                    return Ragged::gemm(Op::none, Op::none, as.scalar("alpha", alpha), as.matrix(0),
                                        as.matrix(1), as.scalar("beta", beta), as.matrix(2));
                  });
}

void ragged_syrk(const Context& ctx, bool reproducible, bool lower, Factor alpha, Factor beta,
                 Arrays a, Arrays c) {
  run_on_matrices(ctx, "syrk", reproducible, {{"a", a, "nk"}, {"c", c, "nn", true}}, [&](auto as) {
    return Ragged::syrk(lower ? Triangle::lower : Triangle::upper, Op::none,
                        as.scalar("alpha", alpha), as.matrix(0), as.scalar("beta", beta),
                        as.matrix(1));
  });
}

void ragged_herk(const Context& ctx, bool reproducible, bool lower, Factor alpha, Factor beta,
                 Arrays a, Arrays c) {
  if (alpha.imag() != 0 || beta.imag() != 0) detail::refuse("herk", "alpha and beta must be real");
  run_on_matrices(ctx, "herk", reproducible, {{"a", a, "nk"}, {"c", c, "nn", true}}, [&](auto as) {
    return Ragged::herk(lower ? Triangle::lower : Triangle::upper, Op::none, alpha.real(),
                        as.matrix(0), beta.real(), as.matrix(1));
  });
}

void ragged_trsm(const Context& ctx, bool reproducible, bool left, bool lower, bool unit,
                 Factor alpha, Arrays a, Arrays b) {
  run_on_matrices(ctx, "trsm", reproducible, {{"a", a, left ? "mm" : "nn"}, {"b", b, "mn", true}},
                  [&]<class T>(Views<T> as) -> Ragged {
                    if constexpr (sizeof(T) == 2) {
                      throw nb::type_error("gbio::trsm: elements must not be float16 or bfloat16");
                    } else {
                      return Ragged::trsm(left ? Side::left : Side::right,
                                          lower ? Triangle::lower : Triangle::upper, Op::none,
                                          unit ? Diagonal::unit : Diagonal::stored,
                                          as.scalar("alpha", alpha), as.matrix(0), as.matrix(1));
                    }
                  });
}

// Elements move as bits, so one type of each size stands for all.
void ragged_transpose(const Context& ctx, bool conjugate, Arrays a, Arrays out) {
  const Lists lists{"transpose", {{"a", a, "mn"}, {"out", out, "nm", true}}, false};
  const bool flips = conjugate && lists.dtype().code == dtype_of<Factor>().code;
  const auto attempt = [&]<class T>(T /*type*/) {
    if (lists.dtype().bits != 8 * sizeof(T) || (flips && sizeof(T) < 8)) return false;
    const nb::gil_scoped_release unlocked;
    lists.run(ctx, [&](const RaggedTables* tables) {
      transpose(ctx, tables[0].matrices<T>(), tables[1].matrices<T>(),
                flips ? Op::conjugate_transpose : Op::transpose);
    });
    return true;
  };
  if (!(attempt(char{}) || attempt(half{}) || attempt(float{}) || attempt(std::complex<float>{}) ||
        attempt(Factor{}))) {
    throw nb::type_error("gbio::transpose: the element type of out is not supported");
  }
}

}  // namespace

void bind_ragged(nb::module_& module) {
  module.def("ragged_copy", ragged_copy)
      .def("ragged_swap", ragged_swap)
      .def("ragged_scal", ragged_scal)
      .def("ragged_axpy", ragged_axpy)
      .def("ragged_axpby", ragged_axpby)
      .def("ragged_multiply", ragged_multiply)
      .def("ragged_divide", ragged_divide)
      .def("ragged_dot", ragged_dot)
      .def("ragged_nrm2", ragged_nrm2)
      .def("ragged_asum", ragged_asum)
      .def("ragged_iamax", ragged_iamax)
      .def("ragged_gemv", ragged_gemv)
      .def("ragged_matmul", ragged_matmul)
      .def("ragged_syrk", ragged_syrk)
      .def("ragged_herk", ragged_herk)
      .def("ragged_trsm", ragged_trsm)
      .def("ragged_transpose", ragged_transpose);
}

}  // namespace gbio::python
