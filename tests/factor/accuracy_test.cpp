// Every routine against LAPACK: over sizes, kinds of matrix and launch parameters.
#include <numeric>

#include "gbio/factor.hpp"
#include "tests/factor/checks.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test::factor {
namespace {

class Accuracy : public BackendTest {
 protected:
  bool on_emulator() const { return on_gpu() && is_emulated(); }
  bool on_hardware() const { return on_gpu() && !is_emulated(); }

  // Gives the case the next seed.
  void check_rectangle(Case given) {
    given.seed = ++seed_;
    check_lu(ctx(), given);
    check_qr(ctx(), given);
  }

  void check_square(Case given) {
    check_rectangle(given);
    given.seed = seed_;
    if (given.kind != Kind::rank_deficient) check_cholesky(ctx(), given);
    if (given.rows <= kMaxEigenOrder) check_eigen(ctx(), given);
  }

  // All types on a GPU, and elsewhere each in turn.
  std::vector<Type> types() {
    if (on_hardware()) return {std::begin(kTypes), std::end(kTypes)};
    return {kTypes[turn_++ % 4]};
  }

 private:
  unsigned seed_ = 0;
  int turn_ = 0;
};

TEST_P(Accuracy, SmallOrders) {
  std::vector<int> orders(35);
  std::iota(orders.begin(), orders.end(), 0);
  if (on_emulator()) orders = {0, 1, 2, 3, 4, 5, 9, 14};
  for (const int n : orders) {
    for (const Type type : kTypes) {
      // Enough entries for several blocks.
      const int batch = !on_hardware() ? 2 : n <= 8 ? 150 : n <= 16 ? 37 : 11;
      check_square({type, n, n, 1 + n % 3, batch});
    }
  }
}

TEST_P(Accuracy, MiddleOrders) {
  std::vector<int> orders{47, 64, 65, 97, 128};
  if (!on_hardware()) orders = {35, on_gpu() ? 33 : 70};
  for (const int n : orders) {
    for (const Type type : types()) check_square({type, n, n, n % 7, on_emulator() ? 1 : 2});
  }
}

TEST_P(Accuracy, LargeOrders) {
  if (!on_hardware()) GTEST_SKIP() << "they take too long without a GPU";
  for (const Type type : kTypes) {
    const int n = 250 + 3 * static_cast<int>(type);
    check_square({type, n, n, 3, 2});
  }
}

TEST_P(Accuracy, Rectangles) {
  std::vector<std::pair<int, int>> shapes{{0, 3}, {3, 0}, {1, 7},  {7, 1},  {9, 4},  {4, 9},
                                          {6, 7}, {7, 6}, {2, 19}, {21, 5}, {40, 3}, {10, 17}};
  if (on_hardware())
    shapes.insert(shapes.end(), {{90, 41}, {41, 90}, {700, 9}, {9, 700}, {400, 150}});
  for (const auto& [m, n] : shapes) {
    for (const Type type : types()) check_rectangle({type, m, n, 1 + (m + n) % 5, m > 100 ? 1 : 2});
  }
}

TEST_P(Accuracy, ManyRightHandSides) {
  for (const int sides : {0, 5, 33, 70}) {
    for (const Type type : types()) check_square({type, 6, 6, sides, 2});
  }
  if (!on_hardware()) return;
  const Case wide{Type::f64, 20, 20, 3000, 2};
  check_rectangle(wide);
  check_cholesky(ctx(), wide);
}

TEST_P(Accuracy, HardMatrices) {
  for (const Kind kind : {Kind::graded, Kind::nearly_singular, Kind::rank_deficient, Kind::repeated,
                          Kind::huge, Kind::tiny}) {
    for (const Type type : kTypes) {
      for (const int n : {6, 13, 19, 50}) {
        if ((on_emulator() && n > 6) || (!on_hardware() && n > 19)) break;
        check_square({type, n, n, 2, n == 6 && !on_emulator() ? 40 : 2, kind});
      }
      if (!on_emulator()) check_rectangle({type, 23, 10, 2, 2, kind});
    }
  }
}

TEST_P(Accuracy, EveryScheme) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no launch parameters";
  std::vector<Params> all{
      {{"scheme", 2}}, {{"scheme", 3}, {"panel", 8}}, {{"scheme", 3}, {"panel", 16}}};
  for (int team = 1; team <= 256; team *= 2) {
    all.push_back({{"scheme", 1}, {"team", team}, {"threads", std::max(team, 32)}});
  }
  for (const Params& params : all) {
    const bool is_blocked = params.at("scheme") == 3;
    const int n = on_emulator() ? (is_blocked ? 19 : 7) : (is_blocked ? 75 : 18);
    for (const Type type : types()) {
      check_square({.type = type, .rows = n, .cols = n, .sides = 3, .batch = 2, .params = params});
      check_rectangle({.type = type, .rows = n + 6, .cols = n - 1, .batch = 2, .params = params});
      check_rectangle({.type = type, .rows = n - 2, .cols = n + 9, .batch = 2, .params = params});
    }
  }
}

TEST_P(Accuracy, EveryKernelInRegisters) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no launch parameters";
  for (const Type type : {Type::f32, Type::f64}) {
    for (const int n : {1, 2, 3, 4, 6, 8, 9, 12, 13, 17, 22, 24, 25, 28, 32}) {
      Case given{type, n, n, 2, 5, Kind::random, static_cast<unsigned>(n)};
      if (n <= 4) {
        given.batch = 70;
        given.params = {{"scheme", 0}, {"threads", 32}, {"rounds", 2}};
      }
      check_lu(ctx(), given);
      check_cholesky(ctx(), given);
      if (n <= 16) check_qr(ctx(), given);
      if (n <= 8) check_eigen(ctx(), given);
    }
  }
}

TEST_P(Accuracy, WidePanels) {
  if (!on_gpu()) GTEST_SKIP() << "the CPU has no launch parameters";
  std::vector<std::pair<int, int>> shapes{{5, 5}, {16, 16}, {43, 43}, {100, 11}, {13, 30}};
  if (on_hardware()) {
    for (int n = 33; n <= 128; n += 19) shapes.emplace_back(n, n);
    shapes.insert(shapes.end(), {{72, 72}, {128, 50}, {70, 150}});
  }
  unsigned turn = 0;
  for (const auto& [m, n] : shapes) {
    for (const Type type : {Type::f32, Type::f64}) {
      ++turn;
      const Params params{{"scheme", 5},
                          {"threads", 32 << (turn + turn / 2) % (on_hardware() ? 4 : 2)}};
      const Case given{type, m, n, m % 8 == 0 ? 8 : m % 4, 2, Kind::random, turn, params};
      check_lu(ctx(), given);
      if (m == n) check_cholesky(ctx(), given);
    }
  }
}

GBIO_TEST_ON_ALL_BACKENDS(Accuracy);

}  // namespace
}  // namespace gbio::test::factor
