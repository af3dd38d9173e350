// The search, with a timer that the test controls.
#include "gbio/tuner.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <complex>
#include <fstream>

#include "gbio/blas.hpp"
#include "gbio/buffer.hpp"
#include "gbio/half.hpp"
#include "gbio/matmul.hpp"
#include "gbio/transpose.hpp"
#include "gbio/tuning.hpp"
#include "host/tuner/search.hpp"
#include "host/tuner/verdict.hpp"
#include "tests/support/backends.hpp"
#include "tests/tuning/scratch_directory.hpp"

namespace gbio::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::SizeIs;

Params variant(int number) { return {{"variant", number}}; }

// Variant v does whatever the test says. The default is 0.
class Scripted final : public Routine {
 public:
  Scripted(int count, std::function<void(int)> action)
      : count_(count), action_(std::move(action)) {}

  void validate() const override {}
  TuningKey classify() const override { return {"scripted", 1}; }
  Params default_params(const DeviceInfo&) const override { return variant(0); }
  std::vector<Params> variants(const DeviceInfo&) const override {
    std::vector<Params> all(count_);
    for (int number = 0; number < count_; ++number) all[number] = variant(number);
    return all;
  }
  void plan(const Params& params, Plan& plan) const override {
    plan.enqueue([this, number = params.at("variant")](Stream) { action_(number); });
  }
  void run_cpu(const Context&) const override {}

 private:
  int count_;
  std::function<void(int)> action_;
};

TuneOptions taking(const std::vector<double>& seconds) {
  return {.timer = [seconds](const Params& params) { return seconds[params.at("variant")]; }};
}

class Tuner : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    unsetenv("GBIO_TUNING_PATH");
    unsetenv("GBIO_TUNING_FROZEN");
    use_cache(cache());
    clear_tuning();
    bytes_.emplace(ctx(), std::vector<unsigned char>(37, 7));
  }

  std::filesystem::path cache() const { return scratch_.path() / "cache"; }
  static void use_cache(const std::filesystem::path& directory) {
    setenv("GBIO_CACHE_DIR", directory.c_str(), 1);
    reload_tuning();
  }

  Buffer<unsigned char>& bytes() { return *bytes_; }
  std::vector<TuneOutput> outputs() { return {{bytes().data(), bytes().size()}}; }
  Scripted filler(int variants) {
    return {variants, [this](int) { ctx().fill_bytes(bytes().data(), 1, bytes().bytes()); }};
  }

  // Which of `others` pass for `expected` in the last of several elements.
  template <class T>
  std::vector<bool> accepted(T expected, std::vector<T> others, const TuneTolerance& tolerance) {
    others.insert(others.begin(), expected);
    const Buffer<T> values{ctx(), others};
    Buffer<T> out{ctx(), std::vector<T>(21, expected)};
    const Scripted routine{static_cast<int>(others.size()), [&](int number) {
                             ctx().copy_bytes(out.data() + 20, values.data() + number, sizeof(T));
                           }};
    const TuneResult result = compare_variants(ctx(), routine, {{out.data() + 1, 20, tolerance}},
                                               taking(std::vector<double>(others.size(), 1)));
    std::vector<bool> passed;
    for (std::size_t i = 1; i < others.size(); ++i) {
      passed.push_back(result.trials[i].discarded.empty());
    }
    return passed;
  }

  // Each variant is timed as faster than the one before, so the last wins.
  void expect_winner_as_override(const Routine& routine, const TuneOutput& output) {
    SCOPED_TRACE(routine.classify().text());
    std::vector<Params> seen;
    const auto timer = [&](const Params& params) {
      if (std::find(seen.begin(), seen.end(), params) == seen.end()) seen.push_back(params);
      return std::pow(0.9, std::find(seen.begin(), seen.end(), params) - seen.begin());
    };
    const TuneResult result = tune(ctx(), routine, {output}, {.repeats = 1, .timer = timer});
    for (const TuneTrial& trial : result.trials) EXPECT_EQ(trial.discarded, "");
    EXPECT_EQ(result.best.params, seen.back());
    EXPECT_EQ(routine.choose(ctx()).params, seen.back());
    ctx().set_override(routine.classify().text(), result.best.params);
    EXPECT_EQ(routine.choose(ctx()).params, seen.back());
    EXPECT_STREQ(to_string(routine.choose(ctx()).origin), "override");
    ctx().clear_override(routine.classify().text());
  }

  template <class T>
  void expect_winners_as_overrides() {
    const Buffer<T> in{ctx(), std::vector<T>(32, T(1.0F))};
    Buffer<T> out{ctx(), std::vector<T>(32, T(2.0F))};
    const auto squares = MatrixLayout::packed(4, 4, Order::row_major, 2);
    const MatrixBatch a{in.data(), squares};
    const MatrixBatch c{out.data(), squares};
    const VectorBatch x{in.data(), VectorLayout::packed(4, 2)};
    const VectorBatch y{out.data(), x.layout()};
    const auto expect = [&](const Routine& routine) {
      expect_winner_as_override(routine, {out.data(), out.size()});
    };
    expect(Copy{x, y});
    expect(Scal{2, y});
    expect(Nrm2{x, {reinterpret_cast<RealOf<T>*>(out.data()), 2}});
    expect(Asum{x, {reinterpret_cast<RealOf<T>*>(out.data()), 2}});
    expect(Iamax{x, {reinterpret_cast<std::int64_t*>(out.data()), 2}});
    expect(Axpy{2, x, y});
    expect(Dot{x, x, {out.data(), 2}});
    expect(Ger{2, x, x, c});
    expect(Gemv{Op::none, 2, a, x, 1, y});
    expect(Transpose{a, c});
    expect(Matmul{a, a, c});
    expect(Syrk{Triangle::lower, Op::none, 2, a, 1, c});
    if constexpr (sizeof(T) > 2) {
      expect(Trsm{Side::left, Triangle::lower, Op::none, Diagonal::stored, 2, a, c});
    }
  }

 private:
  ScratchDirectory scratch_;
  std::optional<Buffer<unsigned char>> bytes_;
};
GBIO_TEST_ON_GPU(Tuner);

TEST_P(Tuner, TheWinnerAppliesAtOnceAndIsSaved) {
  const Scripted routine = filler(4);
  const TuneResult result = tune(ctx(), routine, outputs(), taking({4, 3, 1, 2}));
  EXPECT_EQ(result.best.params, variant(2));
  EXPECT_EQ(result.save_error, std::nullopt);
  EXPECT_THAT(bytes().to_host(), Each(7));
  EXPECT_EQ(routine.choose(ctx()).params, variant(2));

  const auto elsewhere = cache().parent_path() / "elsewhere";
  use_cache(elsewhere);
  clear_tuning();
  EXPECT_EQ(routine.choose(ctx()).origin, Origin::generic_default);
  use_cache(cache());
  EXPECT_EQ(routine.choose(ctx()).params, variant(2));
  EXPECT_EQ(routine.choose(ctx()).origin, Origin::user_cache);
}

TEST_P(Tuner, WrongFailingAndUntimeableVariantsAreDiscarded) {
  const Scripted routine{7, [this](int number) {
                           if (number == 1) throw DeviceError("too many registers");
                           ctx().fill_bytes(bytes().data(), 1, number == 2 ? 36 : 37);
                         }};
  const TuneResult result = tune(ctx(), routine, outputs(), taking({9, 1, 1, 0, NAN, -1, 8}));
  ASSERT_THAT(result.trials, SizeIs(7));
  EXPECT_EQ(result.trials[1].discarded, "too many registers");
  EXPECT_THAT(result.trials[2].discarded, HasSubstr("differ"));
  for (const int number : {3, 4, 5}) {
    EXPECT_THAT(result.trials[number].discarded, HasSubstr("zero or not finite"));
  }
  EXPECT_EQ(result.best.params, variant(6));
}

TEST_P(Tuner, ASearchThatDiscardsEveryVariantRecordsNothing) {
  const Scripted failing{3, [this](int number) {
                           if (number > 0) throw OutOfMemory("out of memory", 1);
                           ctx().fill_bytes(bytes().data(), 1, bytes().bytes());
                         }};
  EXPECT_EQ(tune(ctx(), failing, outputs(), taking({3, 2, 1})).best.params, variant(0));
  EXPECT_THAT(export_tuning(), IsEmpty());

  tune(ctx(), filler(3), outputs(), taking({3, 2, 1}));
  tune(ctx(), failing, outputs(), taking({3, 2, 1}));
  EXPECT_EQ(failing.choose(ctx()).params, variant(2));
}

TEST_P(Tuner, EachFormatIsComparedWithinItsTolerance) {
  const TuneTolerance tolerance{.absolute = 0.25, .relative = 0.125};  // 0.75 around 4.
  const auto two_of_four = ElementsAre(true, true, false, false);
  EXPECT_THAT(accepted<float>(4, {4.75F, 3.25F, 4.76F, NAN}, tolerance), two_of_four);
  EXPECT_THAT(accepted<double>(4, {4.75, 3.25, 3.24, INFINITY}, tolerance), two_of_four);
  EXPECT_THAT(accepted(half{4.0F}, {half{4.75F}, half{3.25F}, half{4.8F}, half{-4.0F}}, tolerance),
              two_of_four);
  EXPECT_THAT(accepted(bfloat16{4.0F}, {bfloat16{4.75F}, bfloat16{4.8F}}, tolerance),
              ElementsAre(true, false));
  EXPECT_THAT(accepted<std::complex<float>>({4, 0}, {{4.5F, 0.2F}, {4, 0.3F}}, tolerance),
              ElementsAre(true, false));
  EXPECT_THAT(accepted<float>(NAN, {-NAN, 0}, tolerance), ElementsAre(true, false));
  EXPECT_THAT(accepted<float>(INFINITY, {INFINITY, 1}, tolerance), ElementsAre(true, false));
  EXPECT_THAT(accepted<int>(100, {100, 101}, tolerance), ElementsAre(true, false));
}

TEST_P(Tuner, AnyWrongByteIsSeen) {
  const int count = static_cast<int>(bytes().size());
  const Scripted routine{count + 1, [this](int number) {
                           ctx().fill_bytes(bytes().data(), 1, bytes().bytes());
                           if (number > 0) ctx().fill_bytes(bytes().data() + number - 1, 2, 1);
                         }};
  const TuneResult result =
      compare_variants(ctx(), routine, outputs(), taking(std::vector<double>(count + 1, 1)));
  for (int at = 0; at < count; ++at) EXPECT_NE(result.trials.at(at + 1).discarded, "") << at;
}

TEST_P(Tuner, TheDefaultStaysUnlessBeatenBeyondNoiseTwice) {
  const Scripted routine = filler(2);
  EXPECT_EQ(tune(ctx(), routine, outputs(), taking({1, 0.995})).best.params, variant(0));
  EXPECT_EQ(routine.choose(ctx()).params, variant(0));
  EXPECT_EQ(routine.choose(ctx()).origin, Origin::user_cache);

  int lucky_runs = 6;
  const auto timer = [&](const Params& params) {
    return params == variant(1) && lucky_runs-- > 0 ? 0.5e-3 : 1e-3;
  };
  const TuneResult result = tune(ctx(), routine, outputs(), {.timer = timer});
  EXPECT_EQ(result.trials[1].seconds, 0.5e-3);
  EXPECT_EQ(result.best.params, variant(0));
}

TEST_P(Tuner, LongAndHopelessVariantsAreNotRepeated) {
  const auto timed_runs = [&](const std::vector<double>& seconds) {
    std::vector<int> runs(seconds.size());
    const auto timer = [&](const Params& params) {
      ++runs[params.at("variant")];
      return seconds[params.at("variant")];
    };
    compare_variants(ctx(), filler(3), outputs(), {.repeats = 5, .timer = timer});
    return runs;
  };
  EXPECT_THAT(timed_runs({1e-3, 1.1e-3, 1.3e-3}), ElementsAre(1 + 5, 1 + 5, 1));
  EXPECT_THAT(timed_runs({0.01, 0.01, 0.02}), ElementsAre(1 + 3, 1 + 3, 1));
  EXPECT_THAT(timed_runs({2, 2, 3}), ElementsAre(1, 1, 1));
  EXPECT_THAT(timed_runs({2, 1, 3}), ElementsAre(2, 2, 1));
}

TEST_P(Tuner, ASpentBudgetNeverSpoilsARecord) {
  const Scripted routine = filler(4);
  TuneOptions hurried = taking({4, 3, 2, 1});
  hurried.budget_seconds = 0;
  EXPECT_FALSE(tune(ctx(), routine, outputs(), hurried).complete);
  EXPECT_THAT(export_tuning(), IsEmpty());

  tune(ctx(), routine, outputs(), taking({4, 3, 2, 1}));
  EXPECT_THAT(tune(ctx(), routine, outputs(), hurried).trials, SizeIs(2));
  EXPECT_EQ(routine.choose(ctx()).params, variant(3));
}

TEST_P(Tuner, CallsThatShareAKeyGetAVariantThatHarmsNeither) {
  const Scripted routine = filler(4);
  std::vector<TuneResult> searches;
  const auto verdict = [&](const std::vector<double>& first, const std::vector<double>& second) {
    searches = {compare_variants(ctx(), routine, outputs(), taking(first))};
    searches.push_back(
        detail::search_variants(ctx(), routine, outputs(), taking(second), searches));
    detail::record_verdict(ctx().info(), routine.classify(), searches, false);
    return routine.choose(ctx()).params;
  };
  EXPECT_EQ(verdict({10, 2, 9, 11}, {10, 11, 9, 2}), variant(2));
  EXPECT_THAT(searches.back().trials, SizeIs(3)) << "variant 3 had lost already";
  EXPECT_EQ(verdict({10, 2, 12, 11}, {10, 11, 9, 2}), variant(0));
  EXPECT_FALSE(std::filesystem::exists(cache()));
}

TEST_P(Tuner, ConsumedOutputsAreFreshForEveryTimedRun) {
  std::vector<unsigned char> seen;
  const Scripted routine{2, [&](int) {
                           seen.push_back(bytes().to_host().back());
                           ctx().fill_bytes(bytes().data(), 0, bytes().bytes());
                         }};
  std::vector<TuneOutput> consumed = outputs();
  consumed.front().consumed = true;
  std::vector<std::size_t> steps;
  const auto progress = [&](const TuneTrial&, std::size_t done, std::size_t total) {
    steps.insert(steps.end(), {done, total});
  };
  const TuneResult result =
      compare_variants(ctx(), routine, consumed, {.cold_cache = true, .progress = progress});
  EXPECT_GT(result.best.seconds, 0);
  EXPECT_THAT(seen, AllOf(SizeIs(testing::Ge(4)), Each(7)));
  EXPECT_THAT(steps, ElementsAre(1, 2, 2, 2));
}

// After CLBlast#315.
TEST_P(Tuner, EveryWinnerIsAcceptedAsAnOverride) {
  expect_winners_as_overrides<float>();
  expect_winners_as_overrides<double>();
  expect_winners_as_overrides<half>();
  expect_winners_as_overrides<bfloat16>();
  expect_winners_as_overrides<std::complex<float>>();
  expect_winners_as_overrides<std::complex<double>>();
}

// After triton#781.
TEST_P(Tuner, TuningARoutineThatWorksInPlaceLeavesItsDataAlone) {
  const Buffer<float> x{ctx(), std::vector<float>(100, 1)};
  Buffer<float> y{ctx(), std::vector<float>(100, 1)};
  tune(ctx(), Axpy{2, x, y}, {{y.data(), y.size()}});
  axpy(ctx(), 2, x, y);
  EXPECT_THAT(y.to_host(), Each(3));
}

TEST_P(Tuner, AnUnusableRecordPassesToTheDefault) {
  tune(ctx(), filler(4), outputs(), taking({4, 3, 2, 1}));
  const Choice choice = filler(3).choose(ctx());
  EXPECT_EQ(choice.params, variant(0));
  EXPECT_EQ(choice.origin, Origin::generic_default);
  EXPECT_THAT(choice.rejected,
              ElementsAre(testing::Pair(Origin::user_cache, HasSubstr("not among"))));
}

TEST_P(Tuner, AnUnwritableCacheCostsOnlyPersistence) {
  std::ofstream{cache()} << "not a directory";
  use_cache(cache() / "gbio");
  const Scripted routine = filler(2);
  EXPECT_THAT(tune(ctx(), routine, outputs(), taking({2, 1})).save_error,
              Optional(HasSubstr(cache().string())));
  EXPECT_EQ(routine.choose(ctx()).params, variant(1));
  EXPECT_THROW(save_tuning(), Error);

  Buffer<float> numbers{ctx(), std::vector<float>{3, 0}};
  const MatrixBatch a{numbers.data(), MatrixLayout::packed(1, 1, Order::row_major)};
  matmul(ctx(), a, a, MatrixBatch{a.data() + 1, a.layout()});
  EXPECT_THAT(numbers.to_host(), ElementsAre(3, 9));
}

TEST_P(Tuner, BadArgumentsAreNamed) {
  const Scripted routine = filler(2);
  const auto refusal = [&](const Context& context, const std::vector<TuneOutput>& written,
                           const TuneOptions& options = {}) {
    return message_of([&] { tune(context, routine, written, options); });
  };
  EXPECT_THAT(refusal(Context{Device::cpu()}, outputs()), HasSubstr("CPU context"));
  EXPECT_THAT(refusal(ctx(), {}), HasSubstr("outputs is empty"));
  EXPECT_THAT(refusal(ctx(), {{static_cast<int*>(nullptr), 1}}), HasSubstr("outputs[0] is null"));
  EXPECT_THAT(refusal(ctx(), outputs(), {.budget_seconds = NAN}), HasSubstr("budget_seconds"));
  EXPECT_THAT(refusal(ctx(), outputs(), {.repeats = 0}), HasSubstr("repeats is 0"));
}

}  // namespace
}  // namespace gbio::test
