// Every variant against sums in long double: exactly on small integers, and within the error bounds
// on fractions.
#include <memory>

#include "tests/matmul/cases.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {
namespace {

struct Type {
  Number element, scalar, real;
  std::unique_ptr<Routine> (*product)(ProductCase&);
  std::unique_ptr<Routine> (*solve)(SystemCase&);
};

template <class T>
Type type_of(const std::string& name) {
  using S = ScalarOf<T>;
  Type type{number_of<T>(name), number_of<S>(name), number_of<RealOf<S>>(name),
            [](ProductCase& x) -> std::unique_ptr<Routine> {
              if (x.kind == Kind::herk) {
                return std::make_unique<Herk>(*x.triangle, x.op_a, x.alpha.argument<RealOf<S>>(),
                                              x.a.view<T>(), x.beta.argument<RealOf<S>>(),
                                              x.c.view<T>());
              }
              const auto alpha = x.alpha.argument<S>();
              const auto beta = x.beta.argument<S>();
              if constexpr (sizeof(T) == 2) {
                if (x.kind == Kind::widening) {
                  return std::make_unique<Gemm>(x.op_a, x.op_b, alpha, x.a.view<T>(), x.b.view<T>(),
                                                beta, x.c.view<float>());
                }
              }
              if (x.triangle)
                return std::make_unique<Syrk>(*x.triangle, x.op_a, alpha, x.a.view<T>(), beta,
                                              x.c.view<T>());
              return std::make_unique<Gemm>(x.op_a, x.op_b, alpha, x.a.view<T>(), x.b.view<T>(),
                                            beta, x.c.view<T>());
            }};
  if constexpr (sizeof(T) > 2) {
    type.solve = [](SystemCase& x) -> std::unique_ptr<Routine> {
      return std::make_unique<Trsm>(x.side, x.triangle, x.op, x.diagonal, x.alpha.argument<T>(),
                                    x.a.view<T>(), x.b.view<T>());
    };
  }
  return type;
}

class Results : public BackendTest {
 protected:
  bool on_hardware() const { return on_gpu() && !is_emulated(); }

  // Calls body(type, round) `repeats` times for every type, size and spacing.
  void for_each_round(const std::vector<Size>& sizes, int repeats,
                      const std::function<void(const Type&, const Round&)>& body) {
    for (const Type& type : {type_of<float>("float"), type_of<double>("double"),
                             type_of<std::complex<float>>("complex float"),
                             type_of<std::complex<double>>("complex double"), type_of<half>("half"),
                             type_of<bfloat16>("bfloat16")}) {
      if (only_bytes_ && type.element.bytes != *only_bytes_) continue;
      for (const Size& size : sizes) {
        for (int i = 0; i < 3 * repeats && !HasFailure(); ++i) {
          SCOPED_TRACE(testing::Message{} << type.element.name << ", round " << i);
          body(type, {size, only_spacing_.value_or(static_cast<Spacing>(i % 3)),
                      draw(random_, 0, 2) > 0, random_});
        }
      }
    }
  }

  // Every kernel that can serve, also where it would be slow and with blocks that force it to cut
  // the problem, and some of the variants.
  std::vector<Params> params_to_try(const Routine& routine) {
    if (!on_gpu()) return {Params{}};
    const std::vector<Params> variants = routine.variants(ctx().info());
    std::vector<Params> all{routine.default_params(ctx().info()),
                            variants[random_() % variants.size()],
                            {{"threads", 32}, {"kib", 1}}};
    for (int kernel = 0; kernel <= 12; ++kernel) {
      all.push_back({{"kernel", kernel}});
      all.push_back({{"kernel", kernel},
                     {"threads", 32 * draw(random_, 1, 4)},
                     {"kib", 1 << draw(random_, 0, 6)}});
    }
    if (cuts_) {
      all.resize(2);
      for (int kernel = 0; kernel <= 11; ++kernel) {
        const int pieces = kernel == 6 ? 1 : draw(random_, 1, 12);
        all.push_back({{"kernel", kernel}, {"pieces", pieces}});
        all.push_back({{"kernel", kernel},
                       {"threads", 32 * draw(random_, 1, 4)},
                       {"kib", 4 << draw(random_, 0, 3)},
                       {"pieces", pieces}});
      }
      all.push_back({{"kernel", 3}});
      all.push_back({{"threads", 32}, {"kib", 8}, {"leaf", 64}});
      all.push_back({{"kernel", 1}, {"threads", 64}, {"leaf", 32 * draw(random_, 1, 4)}});
    }
    all.push_back({{"kernel", 1}, {"threads", 32 * draw(random_, 1, 3)}});
    all.push_back({{"threads", 256}, {"kib", 36}});
    if (!only_params_.empty()) all = only_params_;
    std::erase_if(all, [&](const Params& params) {
      return routine.why_unusable(params, ctx().info()).has_value();
    });
    return all;
  }

  void check(const Routine& routine, Matrices& output, std::optional<Triangle> written,
             const std::function<int(const Params&)>& wrong_elements) {
    const std::vector<char> before = output.bytes();
    std::vector<char> checked;
    for (const Params& params : params_to_try(routine)) {
      SCOPED_TRACE(routine.classify().text() + ", " + params.text() + ", " +
                   describe(output.layout()));
      output.bytes() = before;
      output.upload();
      routine.run(ctx(), params);
      output.download();
      if (output.bytes() == checked) continue;
      checked = output.bytes();
      EXPECT_EQ(wrong_elements(params), 0);
      EXPECT_TRUE(output.differs_only_in(before, [&](Index at) { return is_in(written, at); }));
    }
  }

  void check_products(std::vector<Size> sizes, int repeats, Kind kind) {
    for (Size& size : sizes) size.n = kind >= Kind::syrk ? size.m : size.n;
    for_each_round(sizes, repeats, [&](const Type& type, const Round& round) {
      if (kind == Kind::herk ? !type.element.is_complex
                             : kind == Kind::widening && type.element.bytes != 2)
        return;
      ProductCase x{ctx(), type.element, kind == Kind::herk ? type.real : type.scalar, round, kind};
      SCOPED_TRACE(testing::Message{} << "a " << describe(x.a.layout()) << ", b "
                                      << describe(x.b.layout()) << ", alpha " << x.alpha[0]
                                      << ", beta " << x.beta[0]);
      check(*type.product(x), x.c, x.triangle, [&](const Params& params) {
        const bool is_float = type.element.name == "float";
        return x.wrong_elements(round.integers,
                                !is_float && params.find("kernel").value_or(0) != 0);
      });
    });
  }

  void check_systems(const std::vector<Size>& sizes, int repeats) {
    for_each_round(sizes, repeats, [&](const Type& type, const Round& round) {
      if (type.solve == nullptr) return;
      SystemCase x{ctx(), type.element, round};
      SCOPED_TRACE("a " + describe(x.a.layout()));
      check(*type.solve(x), x.b, {},
            [&](const Params&) { return x.wrong_elements(round.integers); });
    });
  }

  // A real GPU needs more entries before a block takes several.
  std::vector<Size> small_sizes() const {
    const int many = on_hardware() ? 801 : 21;
    return {{1, 1, 1, many},
            {4, 4, 4, many},
            {3, 5, 0, 3},
            {8, 8, 8, many},
            {13, 17, 5, on_hardware() ? 270 : 9},
            {16, 16, 16, 5},
            {20, 2, 21, 5},
            {32, 32, 32, 2},
            {2, 70, 4, 2},
            {5, 6, 150, on_hardware() ? 270 : 9}};
  }

  std::optional<int> only_bytes_;  // Of an element.
  std::optional<Spacing> only_spacing_;
  std::vector<Params> only_params_;
  bool cuts_ = false;  // Whether to try sums in pieces and systems in blocks.

 private:
  Random random_{2026};
};

TEST_P(Results, GemmOfSmallMatrices) { check_products(small_sizes(), 1, Kind::gemm); }

TEST_P(Results, SyrkOfSmallMatrices) { check_products(small_sizes(), 1, Kind::syrk); }

// Whole tiles and ragged ones, and on a GPU more slices than any ring of stages holds.
TEST_P(Results, GemmOfLargeMatrices) {
  if (on_hardware()) {
    check_products({{263, 270, 37, 2}}, 2, Kind::gemm);
    check_products({{70, 50, 333, 2}, {2100, 3, 3, 2}, {3, 2, 2100, 1}}, 2, Kind::gemm);
  } else {
    check_products({{131, 130, 17, 1}}, 1, Kind::gemm);
  }
}

TEST_P(Results, SyrkOfLargeMatrices) {
  check_products({on_hardware() ? Size{300, 0, 35, 1} : Size{135, 0, 9, 1}}, on_hardware() ? 2 : 1,
                 Kind::syrk);
}

// Aligned lines of whole rows are swizzled in shared memory.
TEST_P(Results, LinesOfWholeRows) {
  check_products({{64, 64, 136, 1}, {8, 64, 64, on_hardware() ? 9 : 1}}, on_hardware() ? 2 : 1,
                 Kind::gemm);
  check_products({{on_hardware() ? 192 : 64, 0, 24, 1}}, 1, Kind::syrk);
}

// Aligned 16-bit inputs on Hopper: every way in which the diagonal and the last column cut a chunk
// of results, and more tiles than blocks.
TEST_P(Results, TilesOf16BitResults) {
  if (!on_hardware() || ctx().info().compute_capability != 90) GTEST_SKIP() << "needs Hopper";
  only_bytes_ = 2;
  only_params_ = {
      {{"kernel", 5}}, {{"kernel", 10}}, {{"kernel", 11}}, {{"kernel", 11}, {"pieces", 2}}};
  check_products({{56, 0, 8, 3}, {104, 0, 72, 2}, {133, 0, 200, 1}, {8, 0, 8, 700}}, 4, Kind::syrk);
  check_products({{264, 0, 8, 1}}, 3, Kind::syrk);
  check_products({{8, 8, 8, 4500}}, 1, Kind::gemm);
  check_products({{72, 136, 8, 2}, {24, 261, 200, 1}, {8, 8, 136, 410}}, 3, Kind::gemm);
}

// Blocks take several 16-bit entries that are a little wider than a warp's usual task.
TEST_P(Results, LongTasks) {
  only_bytes_ = 2;
  only_params_ = {{{"kernel", 9}, {"threads", 64}, {"kib", 27}}};
  const int many = on_hardware() ? 540 : 21;
  check_products({{9, 47, 9, many}, {33, 33, 2, many}}, 1, Kind::gemm);
  if (!on_hardware()) check_products({{41, 0, 3, many}}, 1, Kind::syrk);
}

// Blocks have little room for many entries with few right-hand sides, and so halve their steps.
TEST_P(Results, TrsmInSmallSteps) { check_systems({{35, 2, 0, on_hardware() ? 1100 : 33}}, 1); }

TEST_P(Results, TrsmOfSmallMatrices) { check_systems(small_sizes(), 2); }

TEST_P(Results, TrsmOfLargeMatrices) {
  check_systems({{33, 64, 0, 2}, {100, 41, 0, 1}, {70, 3, 0, 9}}, 3);
}

TEST_P(Results, Herk) {
  check_products({{1, 1, 3, 5}, {13, 13, 5, 9}, {5, 5, 0, 2}, {41, 41, 70, 2}}, 2, Kind::herk);
}

TEST_P(Results, GemmFrom16BitsToFloat) {
  check_products({{4, 4, 4, 21}, {13, 17, 5, 9}, {40, 33, 70, 2}}, 1, Kind::widening);
  if (on_hardware()) check_products({{263, 270, 137, 2}}, 2, Kind::widening);
}

TEST_P(Results, SumsInPieces) {
  cuts_ = true;
  check_products({{5, 3, 330, 2}, {18, 9, 65, 1}}, 1, Kind::gemm);
  check_products({{9, 9, 200, 2}}, 1, Kind::syrk);
  check_products({{6, 6, 200, 2}}, 1, Kind::herk);
  check_products({{3, 6, 200, 2}}, 1, Kind::widening);
  // So many results are merged in strips.
  check_products({{on_hardware() ? 370 : 66, 0, 2, 1}}, 1, Kind::syrk);
  if (!on_hardware()) return;
  check_products({{150, 70, 900, 2}, {8, 8, 30'000, 1}}, 1, Kind::gemm);
  check_products({{140, 140, 300, 1}}, 1, Kind::syrk);
}

// The depths of a slice are dealt to two or four sweeps, of which the last ones may get none.
TEST_P(Results, LongGramMatrices) {
  only_bytes_ = 8;
  only_spacing_ = Spacing::packed;
  only_params_ = {{{"kernel", 9}, {"threads", 64}, {"kib", 4}},
                  {{"kernel", 9}, {"threads", 128}, {"kib", 27}, {"pieces", 2}}};
  check_products({{9, 0, 257, 1}, {10, 0, 135, 2}, {17, 0, 142, 1}}, 2, Kind::syrk);
  if (!on_hardware()) return;
  check_products({{33, 0, 1001, 3}, {50, 0, 307, 1}, {63, 0, 515, 1}}, 3, Kind::syrk);
  check_products({{13, 0, 419, 2}}, 3, Kind::herk);
}

// Few enough results for teams of every size.
TEST_P(Results, ThinProducts) {
  check_products({{1, 1, 70, 3}, {37, 1, 17, 2}, {1, 6, 130, 2}, {7, 45, 33, 1}}, 1, Kind::gemm);
  check_products({{6, 6, 40, 2}}, 1, Kind::herk);
}

TEST_P(Results, TrsmInBlocks) {
  cuts_ = true;
  check_systems({{131, 2, 0, 2}, {3, 161, 0, 1}}, on_hardware() ? 4 : 1);
  if (on_hardware()) check_systems({{2, 300, 0, 3}}, 1);
}

TEST_P(Results, InterleavedMatrices) {
  only_spacing_ = Spacing::interleaved;
  const std::vector<Size> sizes{{3, 3, 3, 37}, {6, 5, 0, 2}, {9, 5, 2, 33}};
  for (const Kind kind : {Kind::gemm, Kind::widening, Kind::syrk, Kind::herk})
    check_products(sizes, 1, kind);
  check_systems(sizes, 1);
}

GBIO_TEST_ON_ALL_BACKENDS(Results);

}  // namespace
}  // namespace gbio::test
