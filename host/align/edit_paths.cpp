#include "kernels/align/edit_paths.hpp"

#include <algorithm>

#include "host/align/cpu_aligner.hpp"
#include "host/runtime/message.hpp"
#include "host/runtime/operands.hpp"
#include "host/runtime/parallel.hpp"
#include "host/runtime/policy.hpp"

namespace gbio {

using namespace detail::align;

namespace {

constexpr std::string_view kRoutine = "edit_paths";

struct EditPathsPolicy {
  int warps;  // On each multiprocessor.
  int slack;  // The first guess at a pair's distance.

  void fields(auto&& field) {
    field("warps", warps);
    field("slack", slack);
  }
};

std::int64_t mean_length(std::int64_t pairs, std::int64_t path_words) {
  return 16 * path_words / std::max<std::int64_t>(pairs, 1);
}

}  // namespace

void EditPaths::validate() const {
  const detail::Check check{kRoutine};
  check.disjoint(
      {check.array("distances", distances_, pairs_.size()), check.array("paths", paths_)},
      {check.array("bases", bases_), check.array("pairs", pairs_)});
}

TuningKey EditPaths::classify() const {
  return TuningKey{kRoutine, 1}
      .add_bucket("length", mean_length(pairs_.size(), paths_.size()))
      .add_bucket("pairs", pairs_.size());
}

// The slack covers a noisy pair of the greatest size that is traced whole. Such pairs, unless they
// are short, wait on the memory of their traces, so they take the fewest warps that add no round.
Params EditPaths::default_params(const DeviceInfo& device) const {
  constexpr int kSlack = 256;
  constexpr int kMostWarps = 20;
  const std::int64_t length = mean_length(pairs_.size(), paths_.size());
  if (length > 512 && length <= 1792) {
    const std::int64_t share = (pairs_.size() - 1) / std::max(1, device.multiprocessors) + 1;
    const std::int64_t rounds = (share - 1) / kMostWarps + 1;
    for (const int warps : {12, 16}) {
      if (rounds > 1 && rounds * warps >= share)
        return detail::to_params(EditPathsPolicy{warps, kSlack});
    }
  }
  return detail::to_params(EditPathsPolicy{kMostWarps, kSlack});
}

std::vector<Params> EditPaths::variants(const DeviceInfo&) const {
  std::vector<EditPathsPolicy> all;
  for (const int warps : {12, 16, 20}) {
    for (const int slack : {64, 256, 1280}) all.push_back({warps, slack});
  }
  return detail::to_params(all);
}

void EditPaths::plan(const Params& params, Plan& plan) const {
  const auto policy = detail::from_params<EditPathsPolicy>(params);
  const auto blocks = static_cast<unsigned>(
      std::min<std::int64_t>(pairs_.size(), policy.warps * plan.device().multiprocessors));
  const EditPathsArgs args{.bases = bases_,
                           .pairs = pairs_,
                           .distances = distances_.data(),
                           .paths = paths_,
                           .first_slack = policy.slack,
                           .next_pair = plan.scratch<unsigned long long>(1),
                           .forward = plan.scratch<ColumnWord>(paths_.size()),
                           .backward = plan.scratch<ColumnWord>(paths_.size()),
                           .borders = plan.scratch<Deltas<std::uint32_t>>(2 * paths_.size()),
                           .traces = plan.scratch<TraceWord>(blocks * kTraceWords)};
  plan.fill(args.next_pair, std::min(blocks, 1U), 0);
  plan.launch(edit_paths_kernel(), {.grid = {blocks}, .block = {32}}, args);
}

void EditPaths::run_cpu(const Context& ctx) const {
  std::vector<CpuAligner> aligners(ctx.device().threads());
  detail::parallel_for(ctx.device().threads(), pairs_.size(), [&](int worker, std::int64_t index) {
    const EditPair& pair = pairs_[index];
    distances_[index] = is_valid(pair, bases_.size(), paths_.size())
                            ? aligners[worker].align(bases_.data(), pair, paths_.data())
                            : -1;
  });
}

void edit_paths(const Context& ctx, Span<const char> bases, Span<const EditPair> pairs,
                Span<std::int32_t> distances, Span<std::uint32_t> paths) {
  EditPaths{bases, pairs, distances, paths}.run(ctx);
}

std::string edit_cigar(std::string_view query, std::string_view target,
                       Span<const std::uint32_t> path) {
  const std::int64_t rows = std::ssize(query);
  const std::int64_t columns = std::ssize(target);
  const std::int64_t query_words = edit_mask_words(rows);
  if (path.size() != query_words + edit_mask_words(columns)) {
    detail::refuse("edit_cigar", "path has ", path.size(), " words, but sequences of ", rows,
                   " and ", columns, " bases need ", query_words + edit_mask_words(columns));
  }
  const auto is_set = [&](std::int64_t bit) { return (path[bit / 32] >> bit % 32 & 1) != 0; };
  std::string moves;
  for (std::int64_t row = 0, column = 0; row < rows || column < columns;) {
    if (row < rows && is_set(row)) {
      moves += 'I';
      ++row;
    } else if (column < columns && is_set(32 * query_words + column)) {
      moves += 'D';
      ++column;
    } else if (row < rows && column < columns) {
      moves += query[row++] == target[column++] ? '=' : 'X';
    } else {
      detail::refuse("edit_cigar", "path leaves a base of one sequence without a partner");
    }
  }
  std::string cigar;
  for (std::size_t begin = 0, end = 0; begin < moves.size(); begin = end) {
    end = std::min(moves.find_first_not_of(moves[begin], begin), moves.size());
    cigar.append(std::to_string(end - begin)).push_back(moves[begin]);
  }
  return cigar;
}

}  // namespace gbio
