#include "gbio/routine.hpp"

#include <gmock/gmock.h>

#include "gbio/buffer.hpp"
#include "host/runtime/context_state.hpp"
#include "host/runtime/parallel.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/steps.hpp"

namespace gbio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

// Writes its "value" parameter to one byte by way of scratch memory, and 0 on the host.
class Stamp final : public Routine {
 public:
  Stamp(const Context& ctx, std::string name, unsigned char* target)
      : ctx_(ctx), name_(std::move(name)), target_(target) {}

  void validate() const override {
    if (target_ == nullptr) throw InvalidArgument("target is null");
  }
  TuningKey classify() const override { return TuningKey{name_, 1}.add_bucket("n", 5); }
  Params default_params(const DeviceInfo&) const override { return {{"value", 1}}; }
  std::vector<Params> variants(const DeviceInfo&) const override {
    return {{{"value", 2}}, {{"value", 3}}, {{"value", 4}}};
  }
  void plan(const Params& params, Plan& plan) const override {
    auto* staging = plan.scratch<unsigned char>(300);
    plan.enqueue([this, staging, value = params.at("value")](Stream) {
      ctx_.fill_bytes(staging, value, 300);
      ctx_.copy_bytes(target_, staging + 299, 1);
    });
  }
  void run_cpu(const Context&) const override { *target_ = 0; }

 private:
  Context ctx_;
  std::string name_;
  unsigned char* target_;
};

class Lookup : public BackendTest {
 protected:
  void remember(const Routine& routine, Origin origin, int value) {
    detail::ContextState::of(ctx()).cache->put(routine.classify(), {{{"value", value}}, origin});
  }
};
GBIO_TEST_ON_GPU(Lookup);

TEST_P(Lookup, EachLevelOutranksTheOnesAfterIt) {
  Buffer<unsigned char> byte{ctx(), 1};
  const Stamp stamp{ctx(), "levels", byte.data()};
  const auto expect = [&](int value, Origin origin) {
    stamp.run(ctx());
    EXPECT_THAT(byte.to_host(), ElementsAre(value));
    EXPECT_EQ(stamp.choose(ctx()).origin, origin);
  };
  expect(1, Origin::generic_default);
  remember(stamp, Origin::user_cache, 3);
  remember(stamp, Origin::built_in_device, 2);
  expect(3, Origin::user_cache);
  ctx().set_override("levels", {{"value", 4}});
  expect(4, Origin::context_override);
  ctx().set_override("levels version=1 n=8", {{"value", 2}});
  expect(2, Origin::context_override);
  stamp.run(ctx(), {{"value", 1}});
  EXPECT_THAT(byte.to_host(), ElementsAre(1));
  EXPECT_EQ(stamp.choose(Context{ctx().device()}).origin, Origin::user_cache);
  ctx().clear_override("levels");
  ctx().clear_override(stamp.classify().text());
  expect(3, Origin::user_cache);
}

TEST_P(Lookup, AnUnusableRecordIsPassedOverButAnUnusableRequestIsAnError) {
  Buffer<unsigned char> byte{ctx(), std::vector<unsigned char>{77}};
  const Stamp stamp{ctx(), "unusable", byte.data()};
  remember(stamp, Origin::user_cache, 9);
  remember(stamp, Origin::built_in_architecture, 2);
  const Choice choice = stamp.choose(ctx());
  EXPECT_EQ(choice.params.at("value"), 2);
  EXPECT_THAT(choice.rejected, ElementsAre(Pair(Origin::user_cache, HasSubstr("variants"))));

  EXPECT_THAT(message_of([&] { stamp.run(ctx(), {{"other", 2}}); }), HasSubstr("{other=2}"));
  ctx().set_override("unusable", {{"value", 9}});
  EXPECT_THAT(message_of([&] { stamp.run(ctx()); }), HasSubstr("override parameters {value=9}"));
  EXPECT_THAT(byte.to_host(), ElementsAre(77));
}

TEST_P(Lookup, ThreadsThatShareAContextKeepTheirScratchApart) {
  Buffer<unsigned char> bytes{ctx(), 300};
  std::vector<unsigned char> expected(300);
  detail::parallel_for(4, 300, [&](int, std::int64_t i) {
    const Stamp stamp{ctx(), "threads" + std::to_string(i), bytes.data() + i};
    expected[i] = 2 + i % 3;
    remember(stamp, Origin::user_cache, expected[i]);
    stamp.run(ctx());
  });
  EXPECT_EQ(bytes.to_host(), expected);
  EXPECT_EQ(Stamp(ctx(), "size", bytes.data()).scratch_bytes(ctx()), 512U);
}

TEST_P(Lookup, ACalledRoutineBringsItsOwnParameters) {
  Buffer<unsigned char> bytes{ctx(), 3};
  const Stamp tuned{ctx(), "called_tuned", bytes.data()};
  const Stamp untuned{ctx(), "called_untuned", bytes.data() + 1};
  const Stamp told{ctx(), "called_tuned", bytes.data() + 2};
  remember(tuned, Origin::user_cache, 3);
  const Steps outer{[&](Plan& plan) {
    plan.call(tuned);
    plan.call(untuned);
    plan.call(told, {{"value", 4}});
  }};
  outer.run(ctx());
  EXPECT_THAT(bytes.to_host(), ElementsAre(3, 1, 4));
  ctx().set_override("called_untuned", {{"value", 2}});
  outer.run(ctx());
  EXPECT_THAT(bytes.to_host(), ElementsAre(3, 2, 4));
  EXPECT_EQ(outer.scratch_bytes(ctx()), 512U);
}

class Plans : public BackendTest {
 protected:
  template <class T>
  void expect_fill(T value) {
    for (const int first : {0, 1, 3}) {
      for (const int count : {0, 1, 5, 16, 33, 40'001}) {
        std::vector<T> expected(first + count + 17, T{7});
        Buffer<T> values{ctx(), expected};
        std::fill_n(expected.begin() + first, count, value);
        Steps{[&](Plan& plan) { plan.fill(values.data() + first, count, value); }}.run(ctx());
        ASSERT_TRUE(values.to_host() == expected) << count << " from " << first;
      }
    }
  }
};
GBIO_TEST_ON_GPU(Plans);

TEST_P(Plans, FillTheirRangeAndNothingElse) {
  expect_fill<char>('N');
  expect_fill<std::int16_t>(0x0102);
  expect_fill<double>(0.1);
}

TEST(PlanScratch, IsUsedAgainOnceItsScopeHasEnded) {
  const DeviceInfo device;
  Plan plan{device};
  const char* kept = plan.scratch<char>(1);
  const char* scoped = nullptr;
  {
    const Plan::ScratchScope scope{plan};
    scoped = plan.scratch<char>(1000);
  }
  EXPECT_NE(scoped, kept);
  EXPECT_EQ(plan.scratch<char>(1), scoped);
  EXPECT_EQ(plan.scratch_bytes(), 256U + 1024U);
}

TEST(Routines, ValidateFirstAndRunOnTheHostWithoutParameters) {
  const Context ctx{Device::cpu()};
  unsigned char byte = 77;
  EXPECT_THROW(Stamp(ctx, "host", nullptr).run(ctx), InvalidArgument);
  Stamp{ctx, "host", &byte}.run(ctx);
  EXPECT_EQ(byte, 0);
}

TEST(Keys, SpellOutTheirFields) {
  const auto key = TuningKey{"axpy", 2}.add("type", "float").add("inc", -1).add_bucket("n", 33);
  EXPECT_EQ(key.text(), "axpy version=2 type=float inc=-1 n=64");
  EXPECT_EQ(key.kernel(), "axpy");
  EXPECT_EQ((Params{{"a", 1}, {"b", 2}}), (Params{{"b", 2}}.set("a", 0).set("a", 1)));
}

}  // namespace
}  // namespace gbio::test
