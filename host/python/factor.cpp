// The factorisations, which work in place on the copies that Python has made.
#include "gbio/factor.hpp"

#include "host/python/operands.hpp"

namespace gbio::python {
namespace {

using Index = std::int32_t;

// Calls body(Operands<T>, Operands<Index>), for the type and the batch of `output`.
template <class Body>
void with_system(const char* routine, const Output& output, const Body& body) {
  const std::int64_t count = batch_count_of(output, 2);
  with_operands(routine, output, count, [&]<class T>(Operands<T> as) {
    if constexpr (sizeof(T) == 2) {
      throw nb::type_error("gbio: factorisations take no float16 or bfloat16");
    } else {
      body(as, Operands<Index>{routine, count});
    }
  });
}

Span<Index> info_of(const Operands<Index>& as, const Output& info) {
  return as.values<Index>("info", info);
}

void call_getrf(const Context& ctx, const Output& a, const Output& pivots, const Output& info) {
  with_system("getrf", a, [&](auto as, auto indices) {
    getrf(ctx, as.matrices("a", a), indices.vectors("pivots", pivots), info_of(indices, info));
  });
}

void call_getrs(const Context& ctx, const Input& a, const Input& pivots, const Output& b) {
  with_system("getrs", b, [&](auto as, auto indices) {
    getrs(ctx, Op::none, as.matrices("a", a), indices.vectors("pivots", pivots),
          as.matrices("b", b));
  });
}

void call_gesv(const Context& ctx, const Output& a, const Output& pivots, const Output& b,
               const Output& info) {
  with_system("gesv", a, [&](auto as, auto indices) {
    gesv(ctx, as.matrices("a", a), indices.vectors("pivots", pivots), as.matrices("b", b),
         info_of(indices, info));
  });
}

void call_getri(const Context& ctx, const Input& a, const Input& pivots, const Output& inverse,
                const Output& info) {
  with_system("getri", inverse, [&](auto as, auto indices) {
    getri(ctx, as.matrices("a", a), indices.vectors("pivots", pivots),
          as.matrices("inverse", inverse), info_of(indices, info));
  });
}

void call_logdet(const Context& ctx, const Output& a, const Input& pivots, const Output& sign,
                 const Output& logarithm) {
  with_system("logdet", a, [&]<class T>(Operands<T> as, auto indices) {
    logdet(ctx, as.matrices("a", a), indices.vectors("pivots", pivots),
           as.template values<T>("sign", sign),
           as.template values<RealOf<T>>("logarithm", logarithm));
  });
}

void call_potrf(const Context& ctx, bool upper, const Output& a, const Output& info) {
  with_system("potrf", a, [&](auto as, auto indices) {
    potrf(ctx, upper ? Triangle::upper : Triangle::lower, as.matrices("a", a),
          info_of(indices, info));
  });
}

void call_geqrf(const Context& ctx, const Output& a, const Output& tau) {
  with_system("geqrf", a,
              [&](auto as, auto) { geqrf(ctx, as.matrices("a", a), as.vectors("tau", tau)); });
}

void call_orgqr(const Context& ctx, const Output& a, const Input& tau) {
  with_system("orgqr", a,
              [&](auto as, auto) { orgqr(ctx, as.matrices("a", a), as.vectors("tau", tau)); });
}

void call_gels(const Context& ctx, const Output& a, const Output& b, const Output& info) {
  with_system("gels", a, [&](auto as, auto indices) {
    gels(ctx, as.matrices("a", a), as.matrices("b", b), info_of(indices, info));
  });
}

void call_syev(const Context& ctx, bool vectors, bool upper, const Output& a, const Output& values,
               const Output& info) {
  with_system("syev", a, [&]<class T>(Operands<T> as, auto indices) {
    const Operands<RealOf<T>> reals{"syev", batch_count_of(a, 2)};
    syev(ctx, vectors ? Spectrum::vectors : Spectrum::values,
         upper ? Triangle::upper : Triangle::lower, as.matrices("a", a),
         reals.vectors("values", values), info_of(indices, info));
  });
}

}  // namespace

void bind_factor(nb::module_& module) {
  module.def("getrf", call_getrf)
      .def("getrs", call_getrs)
      .def("gesv", call_gesv)
      .def("getri", call_getri)
      .def("logdet", call_logdet)
      .def("potrf", call_potrf)
      .def("geqrf", call_geqrf)
      .def("orgqr", call_orgqr)
      .def("gels", call_gels)
      .def("syev", call_syev);
}

}  // namespace gbio::python
