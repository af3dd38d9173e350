// The vector and matrix routines. Python has checked that all arrays are on the context's device.

#include <nanobind/stl/complex.h>

#include "gbio/blas.hpp"
#include "gbio/matmul.hpp"
#include "gbio/transpose.hpp"
#include "host/python/operands.hpp"

namespace gbio::python {
namespace {

using Number = std::complex<double>;

void call_copy(const Context& ctx, const Input& x, const Output& y) {
  with_operands("copy", y, batch_count_of(y, 1),
                [&](auto as) { copy(ctx, as.vectors("x", x), as.vectors("y", y)); });
}

void call_swap(const Context& ctx, const Output& x, const Output& y) {
  with_operands("swap", y, batch_count_of(y, 1),
                [&](auto as) { swap(ctx, as.vectors("x", x), as.vectors("y", y)); });
}

void call_scal(const Context& ctx, Number alpha, const Output& x) {
  with_operands("scal", x, batch_count_of(x, 1),
                [&](auto as) { scal(ctx, as.scalar("alpha", alpha), as.vectors("x", x)); });
}

void call_axpy(const Context& ctx, Number alpha, const Input& x, const Output& y) {
  with_operands("axpy", y, batch_count_of(y, 1), [&](auto as) {
    axpy(ctx, as.scalar("alpha", alpha), as.vectors("x", x), as.vectors("y", y));
  });
}

void call_axpby(const Context& ctx, Number alpha, Number beta, const Input& x, const Output& y) {
  with_operands("axpby", y, batch_count_of(y, 1), [&](auto as) {
    axpby(ctx, as.scalar("alpha", alpha), as.vectors("x", x), as.scalar("beta", beta),
          as.vectors("y", y));
  });
}

void call_multiply(const Context& ctx, const Input& x, const Input& y, const Output& out) {
  with_operands("multiply", out, batch_count_of(out, 1), [&](auto as) {
    multiply(ctx, as.vectors("x", x), as.vectors("y", y), as.vectors("out", out));
  });
}

void call_divide(const Context& ctx, bool keep_zeros, const Input& x, const Input& y,
                 const Output& out) {
  with_operands("divide", out, batch_count_of(out, 1), [&](auto as) {
    divide(ctx, as.vectors("x", x), as.vectors("y", y), as.vectors("out", out), {keep_zeros});
  });
}

void call_dot(const Context& ctx, bool reproducible, bool conjugate, const Input& x, const Input& y,
              const Output& out) {
  with_operands("dot", x, batch_count_of(out, 0), [&]<class T>(Operands<T> as) {
    if constexpr (sizeof(T) == 2) {
      if (out.dtype() == dtype_of<float>()) {
        return dot(ctx, as.vectors("x", x), as.vectors("y", y),
                   as.template values<float>("out", out), {reproducible});
      }
    }
    const Span<T> result = as.template values<T>("out", out);
    if (conjugate) return dotc(ctx, as.vectors("x", x), as.vectors("y", y), result, {reproducible});
    dot(ctx, as.vectors("x", x), as.vectors("y", y), result, {reproducible});
  });
}

void call_nrm2(const Context& ctx, bool reproducible, const Input& x, const Output& out) {
  with_operands("nrm2", x, batch_count_of(out, 0), [&]<class T>(Operands<T> as) {
    nrm2(ctx, as.vectors("x", x), as.template values<RealOf<T>>("out", out), {reproducible});
  });
}

void call_asum(const Context& ctx, bool reproducible, const Input& x, const Output& out) {
  with_operands("asum", x, batch_count_of(out, 0), [&]<class T>(Operands<T> as) {
    asum(ctx, as.vectors("x", x), as.template values<RealOf<T>>("out", out), {reproducible});
  });
}

void call_iamax(const Context& ctx, const Input& x, const Output& out) {
  with_operands("iamax", x, batch_count_of(out, 0), [&](auto as) {
    iamax(ctx, as.vectors("x", x), as.template values<std::int64_t>("out", out));
  });
}

void call_ger(const Context& ctx, bool conjugate, Number alpha, const Input& x, const Input& y,
              const Output& a) {
  with_operands("ger", a, batch_count_of(a, 2), [&](auto as) {
    const auto factor = as.scalar("alpha", alpha);
    const auto matrices = as.matrices("a", a);
    if (conjugate) return gerc(ctx, factor, as.vectors("x", x), as.vectors("y", y), matrices);
    ger(ctx, factor, as.vectors("x", x), as.vectors("y", y), matrices);
  });
}

void call_gemv(const Context& ctx, bool reproducible, Number alpha, Number beta, const Input& a,
               const Input& x, const Output& y) {
  with_operands("gemv", y, batch_count_of(y, 1), [&](auto as) {
    gemv(ctx, Op::none, as.scalar("alpha", alpha), as.matrices("a", a), as.vectors("x", x),
         as.scalar("beta", beta), as.vectors("y", y), {reproducible});
  });
}

void call_matmul(const Context& ctx, bool reproducible, Number alpha, Number beta, const Input& a,
                 const Input& b, const Output& c) {
  const std::int64_t count = batch_count_of(c, 2);
  with_operands("matmul", a, count, [&]<class T>(Operands<T> as) {
    const auto multiply_into = [&](auto result) {
      gemm(ctx, Op::none, Op::none, as.scalar("alpha", alpha), as.matrices("a", a),
           as.matrices("b", b), as.scalar("beta", beta), result, {reproducible});
    };
    if constexpr (sizeof(T) == 2) {
      if (c.dtype() == dtype_of<float>())
        return multiply_into(Operands<float>{"matmul", count}.matrices("c", c));
    }
    multiply_into(as.matrices("c", c));
  });
}

Triangle triangle_of(bool lower) { return lower ? Triangle::lower : Triangle::upper; }

void call_syrk(const Context& ctx, bool reproducible, bool lower, Number alpha, Number beta,
               const Input& a, const Output& c) {
  with_operands("syrk", c, batch_count_of(c, 2), [&](auto as) {
    syrk(ctx, triangle_of(lower), Op::none, as.scalar("alpha", alpha), as.matrices("a", a),
         as.scalar("beta", beta), as.matrices("c", c), {reproducible});
  });
}

void call_herk(const Context& ctx, bool reproducible, bool lower, Number alpha, Number beta,
               const Input& a, const Output& c) {
  if (alpha.imag() != 0 || beta.imag() != 0) detail::refuse("herk", "alpha and beta must be real");
  with_operands("herk", c, batch_count_of(c, 2), [&](auto as) {
    herk(ctx, triangle_of(lower), Op::none, alpha.real(), as.matrices("a", a), beta.real(),
         as.matrices("c", c), {reproducible});
  });
}

void call_trsm(const Context& ctx, bool reproducible, bool left, bool lower, bool unit,
               Number alpha, const Input& a, const Output& b) {
  with_operands("trsm", b, batch_count_of(b, 2), [&]<class T>(Operands<T> as) {
    if constexpr (sizeof(T) == 2) {
      throw nb::type_error("gbio::trsm: elements must not be float16 or bfloat16");
    } else {
      trsm(ctx, left ? Side::left : Side::right, triangle_of(lower), Op::none,
           unit ? Diagonal::unit : Diagonal::stored, as.scalar("alpha", alpha), as.matrices("a", a),
           as.matrices("b", b), {reproducible});
    }
  });
}

// Elements move as bits, so one type of each size stands for all.
void call_transpose(const Context& ctx, bool conjugate, const Input& a, const Output& out) {
  const bool is_complex = out.dtype().code == dtype_of<Number>().code;
  const auto attempt = [&]<class T>(T /*type*/) {
    if (out.dtype().bits != 8 * sizeof(T) || out.dtype().lanes != 1) return false;
    if (conjugate && is_complex && sizeof(T) < 8) return false;
    const nb::gil_scoped_release unlocked;
    const Operands<T> as{"transpose", batch_count_of(out, 2), out.dtype()};
    transpose(ctx, as.matrices("a", a), as.matrices("out", out),
              conjugate && is_complex ? Op::conjugate_transpose : Op::transpose);
    return true;
  };
  if (!(attempt(char{}) || attempt(half{}) || attempt(float{}) || attempt(std::complex<float>{}) ||
        attempt(Number{}))) {
    throw nb::type_error("gbio::transpose: the element type of out is not supported");
  }
}

}  // namespace

void bind_arrays(nb::module_& module) {
  module.def("copy", call_copy)
      .def("swap", call_swap)
      .def("scal", call_scal)
      .def("axpy", call_axpy)
      .def("axpby", call_axpby)
      .def("multiply", call_multiply)
      .def("divide", call_divide)
      .def("dot", call_dot)
      .def("nrm2", call_nrm2)
      .def("asum", call_asum)
      .def("iamax", call_iamax)
      .def("ger", call_ger)
      .def("gemv", call_gemv)
      .def("matmul", call_matmul)
      .def("syrk", call_syrk)
      .def("herk", call_herk)
      .def("trsm", call_trsm)
      .def("transpose", call_transpose);
}

}  // namespace gbio::python
