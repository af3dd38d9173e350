#include "gbio/plan.hpp"

#include <algorithm>
#include <cstring>

#include "gbio/routine.hpp"
#include "host/runtime/driver.hpp"
#include "host/runtime/execute.hpp"
#include "kernels/runtime/fill.hpp"

namespace gbio {

// A plan that is only measured still hands out addresses other than null, which the routines that
// it calls would take for an absent argument.
Plan::Plan(const Context& ctx, void* scratch, Target target) : Plan(ctx.info(), scratch, target) {
  context_ = &ctx;
  if (scratch == nullptr) scratch_ = kScratchAlignment;
}

void Plan::call(const Routine& routine) {
  call(routine, context_ ? routine.look_up(*context_).params : routine.default_params(*device_));
}

void Plan::call(const Routine& routine, const Params& params) {
  const ScratchScope scope{*this};
  routine.plan(params, *this);
}

void Plan::fill_with(void* to, std::int64_t count, const void* value, std::size_t value_bytes) {
  using detail::FillArgs;
  FillArgs args{static_cast<unsigned char*>(to), count * static_cast<std::int64_t>(value_bytes)};
  for (std::size_t at = 0; at < sizeof(args.pattern); at += value_bytes) {
    std::memcpy(args.pattern.bytes + at, value, value_bytes);
  }
  constexpr std::int64_t kBlockBytes = FillArgs::kThreads * sizeof(args.pattern);
  const std::int64_t resident = std::int64_t{device_->multiprocessors} *
                                device_->threads_per_multiprocessor / FillArgs::kThreads;
  const auto blocks = static_cast<unsigned>(std::clamp<std::int64_t>(
      (args.bytes + kBlockBytes - 1) / kBlockBytes, 0, std::max<std::int64_t>(resident, 1)));
  launch(detail::fill_kernel(), {{blocks}, {FillArgs::kThreads}}, args);
}

// Out of line, where the C library copies the argument. Inlined, the copy takes several times
// longer.
Plan::Launch::Launch(const void* kernel, const LaunchShape& extents, const void* args,
                     std::size_t bytes)
    : function(kernel), shape(extents) {
  std::memcpy(argument.data(), args, bytes);
}

void detail::execute(const Plan& plan, Stream stream) {
  for (const Plan::Step& step : plan.steps()) {
    if (const auto* launch = std::get_if<Plan::Launch>(&step)) {
      if (!launch->empty()) driver().launch(*launch, stream);
    } else {
      std::get<Plan::Enqueue>(step)(stream);
    }
  }
}

}  // namespace gbio
