#include "gbio/pair_hmm.hpp"

#include <algorithm>

#include "host/hmm/cpu_forward.hpp"
#include "host/runtime/operands.hpp"
#include "host/runtime/parallel.hpp"
#include "host/runtime/policy.hpp"
#include "kernels/common/rounding.hpp"
#include "kernels/hmm/forward.hpp"

namespace gbio {
namespace {

constexpr std::string_view kPairHmm = "pair_hmm";

struct HmmPolicy {
  unsigned threads = 128;

  void fields(auto&& field) { field("threads", threads); }
};

}  // namespace

void PairHmm::validate() const {
  const detail::Check check{kPairHmm};
  const std::int64_t count = input_.pairs.size();
  const auto pairs = check.array("pairs", input_.pairs);
  const auto reads = check.array("reads.text", input_.reads.text);
  const auto haplotypes = check.array("haplotypes.text", input_.haplotypes.text);
  check.disjoint({check.array("log_likelihoods", log_likelihoods_, count),
                  check.array("statuses", statuses_, count)},
                 {pairs, reads, haplotypes, check.array("reads.ranges", input_.reads.ranges),
                  check.array("qualities", input_.qualities, input_.reads.text.size(), true),
                  check.array("haplotypes.ranges", input_.haplotypes.ranges),
                  check.array("rates", input_.rates, input_.haplotypes.text.size()),
                  check.array("models", input_.models)});
}

TuningKey PairHmm::classify() const {
  return TuningKey{kPairHmm, 1}.add_bucket("pairs", input_.pairs.size());
}

Params PairHmm::default_params(const DeviceInfo&) const { return detail::to_params(HmmPolicy{}); }

std::vector<Params> PairHmm::variants(const DeviceInfo&) const {
  return detail::to_params(std::vector<HmmPolicy>{{32}, {64}, {128}, {256}});
}

void PairHmm::plan(const Params& params, Plan& plan) const {
  const unsigned threads = detail::from_params<HmmPolicy>(params).threads;
  const auto blocks =
      static_cast<unsigned>(detail::divide_up(input_.pairs.size(), std::int64_t{threads}));
  plan.launch(detail::hmm::forward_kernel(), {{blocks}, {threads}},
              detail::hmm::Args{input_, log_likelihoods_, statuses_});
}

void PairHmm::run_cpu(const Context& ctx) const {
  constexpr std::int64_t kPairsPerTask = 256;
  const detail::hmm::Args args{input_, log_likelihoods_, statuses_};
  const std::int64_t count = input_.pairs.size();
  detail::parallel_for(ctx.device().threads(), detail::divide_up(count, kPairsPerTask),
                       [&](int, std::int64_t task) {
                         const std::int64_t end = std::min(count, (task + 1) * kPairsPerTask);
                         detail::hmm::score_on_cpu(args, task * kPairsPerTask, end);
                       });
}

void pair_hmm(const Context& ctx, const HmmInput& input, Span<float> log_likelihoods,
              Span<std::int32_t> statuses) {
  PairHmm{input, log_likelihoods, statuses}.run(ctx);
}

}  // namespace gbio
