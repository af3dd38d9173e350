#include <algorithm>

#include "host/map/cpu/sketch.hpp"
#include "host/map/steps.hpp"
#include "host/primitives/primitives.hpp"
#include "host/runtime/parallel.hpp"
#include "host/runtime/policy.hpp"

namespace gbio {

using namespace detail;
using namespace detail::map;

namespace {

constexpr std::string_view kFindMinimizers = "find_minimizers";

struct SketchPolicy {
  int stretch;  // The bases of one thread, which also reads a window and a k-mer before them.

  void fields(auto&& field) { field("stretch", stretch); }
};

}  // namespace

void FindMinimizers::validate() const {
  check_options(kFindMinimizers, options_);
  check_range(kFindMinimizers, "the number of sequences", sequences_.size(), 0);
  const Check check{kFindMinimizers};
  check.disjoint(
      {check.array("offsets", offsets_, sequences_.size() + 1),
       check.array("minimizers", minimizers_), check.array("status", status_, sequences_.size())},
      {check.array("sequences.text", sequences_.text),
       check.array("sequences.ranges", sequences_.ranges)});
}

TuningKey FindMinimizers::classify() const {
  return TuningKey{kFindMinimizers, 1}
      .add_bucket("w", options_.w)
      .add_bucket("bases", sequences_.text.size());
}

Params FindMinimizers::default_params(const DeviceInfo&) const {
  return to_params(SketchPolicy{options_.w > 64 ? 1024 : 256});
}

std::vector<Params> FindMinimizers::variants(const DeviceInfo&) const {
  return to_params(std::vector<SketchPolicy>{{128}, {256}, {512}, {1024}});
}

void FindMinimizers::plan(const Params& params, Plan& plan) const {
  const std::int64_t count = sequences_.size();
  if (count == 0) return plan.fill(offsets_.data(), 1, 0);
  const int stretch = from_params<SketchPolicy>(params).stretch;
  const std::int64_t full_stretches = sequences_.text.size() / stretch + 1;
  const std::int64_t stretches = full_stretches + count + 1;
  const SketchArgs args{.sequences = sequences_,
                        .options = options_,
                        .least_stretch = stretch,
                        .full_stretches = full_stretches,
                        .bases_before = plan.scratch<std::int64_t>(count + 1),
                        .picks_before = plan.scratch<std::int64_t>(stretches),
                        .offsets = offsets_.data(),
                        .minimizers = minimizers_,
                        .status = status_.data()};

  const int window_bytes = options_.w * WindowMemory::kBytesPerSlot;
  int threads = 128;
  while (threads * window_bytes > 32 << 10) threads /= 2;
  LaunchShape sketching = thread_for_each(stretches, threads);
  sketching.shared_bytes = threads * window_bytes;

  plan.launch(measure_sequences_kernel(), thread_for_each(count + 1), args);
  plan_exclusive_sum(plan, args.bases_before, args.bases_before, count + 1);
  plan.launch(count_minimizers_kernel(), sketching, args);
  plan_exclusive_sum(plan, args.picks_before, args.picks_before, stretches);
  plan.launch(report_minimizers_kernel(), thread_for_each(count + 1), args);
  if (!minimizers_.empty()) plan.launch(write_minimizers_kernel(), sketching, args);
}

void FindMinimizers::run_cpu(const Context& ctx) const {
  constexpr std::int64_t kStretch = 1 << 18;
  struct Part {
    int sequence;
    Stretch stretch;
    std::vector<Minimizer> found;
    std::int64_t offset = 0;
  };
  std::vector<Part> parts;
  for (int index = 0; index < sequences_.size(); ++index) {
    const int length =
        can_sketch(sequences_, index) ? static_cast<int>(sequences_[index].size()) : 0;
    for (std::int64_t begin = 0; begin < length; begin += kStretch) {
      const auto end = static_cast<int>(std::min<std::int64_t>(begin + kStretch, length));
      parts.push_back({index, {static_cast<int>(begin), end, length}});
    }
  }
  parallel_for(ctx.device().threads(), std::ssize(parts), [&](int, std::int64_t index) {
    Part& part = parts[index];
    part.found.reserve(5 * (part.stretch.end - part.stretch.begin) / (2 * options_.w + 2));
    append_minimizers(sequences_[part.sequence].data(), part.sequence, part.stretch, options_,
                      part.found);
  });

  std::int64_t total = offsets_[0] = 0;
  auto part = parts.begin();
  for (int index = 0; index < sequences_.size(); ++index) {
    for (; part != parts.end() && part->sequence == index; ++part) {
      part->offset = std::exchange(total, total + std::ssize(part->found));
    }
    offsets_[index + 1] = total;
    status_[index] = total <= minimizers_.size() ? kEntryOk : kMapNoRoom;
    if (!can_sketch(sequences_, index)) status_[index] = kBadEntry;
  }
  parallel_for(ctx.device().threads(), std::ssize(parts), [&](int, std::int64_t index) {
    const Part done = std::move(parts[index]);
    if (status_[done.sequence] != kEntryOk) return;
    std::copy(done.found.begin(), done.found.end(), minimizers_.data() + done.offset);
  });
}

}  // namespace gbio
