#include "host/pairwise/cpu/aligner.hpp"
#include "host/pairwise/launch.hpp"
#include "host/pairwise/options.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/operands.hpp"
#include "host/runtime/policy.hpp"
#include "kernels/pairwise/layout.hpp"

namespace gbio {

using detail::pairwise::AlignPolicy;

namespace {

constexpr std::string_view kAlignPairs = "align_pairs";
constexpr int kMostWarpsPerMultiprocessor = 16;

// Copies the CIGARs that fit, and mends the offsets of a call that has too little room for all.
void keep_fitting_cigars(const detail::pairwise::CigarPieces& pieces, const AlignViews& results) {
  std::int64_t kept = 0;
  for (const std::vector<std::uint32_t>& piece : pieces) {
    const std::int64_t count = std::min(std::ssize(piece), results.cigars.size() - kept);
    std::copy_n(piece.begin(), count, results.cigars.data() + kept);
    kept += count;
  }
  std::int64_t* const offsets = results.cigar_offsets.data();
  std::int64_t* const end = results.cigar_offsets.end();
  std::int64_t* const beyond = std::upper_bound(offsets, end, kept);
  for (const std::int64_t* offset = beyond; offset != end; ++offset) {
    if (offset[0] != offset[-1]) results.status[offset - offsets - 1] = kAlignCigarsFull;
  }
  if (beyond != end) std::fill(beyond, end, beyond[-1]);
}

}  // namespace

void AlignPairs::validate() const {
  detail::pairwise::check_options(kAlignPairs, options_);
  const detail::Check check{kAlignPairs};
  const detail::Region scores = check.array("scores", results_.scores);
  const std::int64_t count = results_.scores.size();
  if (count >= INT32_MAX) {
    detail::refuse(kAlignPairs, "scores has ", count, " elements, but the most is ", INT32_MAX - 1);
  }
  check.disjoint(
      {scores, check.array("status", results_.status, count),
       check.array("intervals", results_.intervals, count, true),
       check.array("cigar_offsets", results_.cigar_offsets, count + 1, results_.cigars.empty()),
       check.array("cigars", results_.cigars)},
      {check.array("queries.text", queries_.text), check.array("queries.ranges", queries_.ranges),
       check.array("targets.text", targets_.text), check.array("targets.ranges", targets_.ranges)});
  detail::pairwise::check_count(kAlignPairs, "queries", queries_, count);
  detail::pairwise::check_count(kAlignPairs, "targets", targets_, count);
}

TuningKey AlignPairs::classify() const {
  using namespace detail::pairwise;
  const Rules rules = rules_of(options_);
  const Pairs pairs{queries_, targets_, results_};
  return TuningKey{kAlignPairs, 1}
      .add("search", follows_tops(rules, false) ? "tops"
                     : rules.local()            ? "local"
                                                : "global")
      .add("pieces", rules.pieces)
      .add("traceback", pairs.wants_walks(rules) ? "yes" : "no")
      .add_bucket("letters", options_.matrix.size())
      .add_bucket("length", queries_.text.size() / std::max<std::int64_t>(queries_.size(), 1));
}

Params AlignPairs::default_params(const DeviceInfo&) const {
  return detail::to_params(AlignPolicy{kMostWarpsPerMultiprocessor, 0});
}

// A fixed size of group is usable, but not offered: a key does not tell the lengths well enough.
std::vector<Params> AlignPairs::variants(const DeviceInfo&) const {
  return detail::to_params(std::vector<AlignPolicy>{{8, 0}, {12, 0}, {16, 0}});
}

std::optional<std::string> AlignPairs::why_unusable(const Params& params, const DeviceInfo&) const {
  using namespace detail::pairwise;
  if (auto reason = detail::why_malformed<AlignPolicy>(params)) return reason;
  const auto policy = detail::from_params<AlignPolicy>(params);
  if (policy.warps < 1) return "warps must be positive";
  if (policy.lanes > most_lanes(options_)) return "so many lanes could overflow with these scores";
  if (policy.lanes < 0 || (policy.lanes > 0 && policy.lanes != 32 / (32 / policy.lanes))) {
    return "lanes must be 0, or 32 divided by a number of groups";
  }
  return std::nullopt;
}

void AlignPairs::plan(const Params& params, Plan& plan) const {
  detail::pairwise::plan_alignment(plan, {queries_, targets_, results_}, options_,
                                   detail::from_params<AlignPolicy>(params));
}

void AlignPairs::run_cpu(const Context& ctx) const {
  const detail::pairwise::CigarPieces pieces = detail::pairwise::align_on_cpu(
      {queries_, targets_, results_}, options_, ctx.device().threads());
  if (!results_.cigar_offsets.empty()) keep_fitting_cigars(pieces, results_);
}

void align_pairs(const Context& ctx, const SequenceBatch& queries, const SequenceBatch& targets,
                 const AlignOptions& options, const AlignViews& results) {
  AlignPairs{queries, targets, options, results}.run(ctx);
}

}  // namespace gbio
