#include "host/polish/changes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/rescore/candidates.hpp"
#include "host/rescore/rescorer.hpp"

namespace gbio::detail::polish {
namespace {

using rescore::Difference;
using rescore::Edit;
using rescore::Locus;

// Differences with fewer matches between them may be one change that the aligner has split.
constexpr int kLeastMatchesBetween = 4;
constexpr int kLeastReads = 2;
// With so many, scoring the changes that no read disputes would be much of the work.
constexpr int kChangesOfARoughWindow = 4;
// The changes that gain this much tell how good the draft is.
constexpr float kClearGain = 10;
// In a draft with more errors than one in so many bases, any gain will do.
constexpr float kBasesPerErrorOfRoughDraft = 150;
// Nanopore reads agree on wrong lengths of homopolymers from this length on. In a draft with fewer
// than one error in so many bases, those are more often right.
constexpr int kLongHomopolymer = 8;
constexpr float kBasesPerErrorOfGoodDraft = 3300;
// Noisy reads tend to lose a base of the same homopolymers, from this length on. However many reads
// say that one is shorter, they count as so many.
constexpr int kSlippingHomopolymer = 4;
constexpr int kWitnessesOfASlip = 4;

// The greater length of the homopolymer that an edit only lengthens or shortens, else 0.
std::size_t resized_run(const Locus& locus, const Edit& edit) {
  const std::string_view sequence = locus.sequence;
  if (edit.removed > 0 && !edit.inserted.empty()) return 0;
  const std::string_view unit =
      edit.removed > 0 ? sequence.substr(edit.position, edit.removed) : edit.inserted;
  const char base = unit.front();
  if (unit.find_first_not_of(base) != unit.npos) return 0;
  const std::size_t begin = sequence.substr(0, edit.position).find_last_not_of(base) + 1;
  const std::size_t end =
      std::min(sequence.find_first_not_of(base, edit.position), sequence.size());
  return end - begin > static_cast<std::size_t>(edit.removed) ? end - begin + edit.inserted.size()
                                                              : 0;
}

bool resizes_long_homopolymer(const Locus& locus, const Edit& reversion) {
  return resized_run(locus, reversion) >= kLongHomopolymer;
}

// What a change gains, as far as its reads are independent witnesses.
float evidence_for(const Locus& locus, const Edit& reversion) {
  const bool may_be_shared =
      reversion.growth() > 0 && resized_run(locus, reversion) >= kSlippingHomopolymer;
  const int witnesses =
      may_be_shared ? std::min(reversion.reads, kWitnessesOfASlip) : reversion.reads;
  return -reversion.gain * static_cast<float>(witnesses) /
         static_cast<float>(std::max(reversion.reads, 1));
}

// As VCF has it: a pure insertion or deletion lies as far left as it can, and has the base before
// it.
PolishChange change_of(const DraftText& draft, std::int32_t limit, Edit edit, float gain) {
  edit.position -= draft.origin;
  if (edit.removed == 0 || edit.inserted.empty()) {
    shift_left(draft.bases, limit + 1 - draft.origin, edit);
    edit.inserted.insert(0, 1, draft.bases[--edit.position]);
    ++edit.removed;
  }
  return {edit.position + draft.origin,
          std::string{draft.bases.substr(edit.position, edit.removed)}, std::move(edit.inserted),
          rescore::quality_of(rescore::chance_of(-gain)) - '!'};
}

}  // namespace

void list_reversions(Comparison& comparison, Locus& locus) {
  std::vector<Difference> merged;
  for (const Difference& next : comparison.differences) {
    if (merged.empty() || next.target - merged.back().target_end() >= kLeastMatchesBetween) {
      merged.push_back(next);
      comparison.changed_bases.push_back(0);
    } else {
      merged.back().read_length = next.read_end() - merged.back().read;
      merged.back().target_length = next.target_end() - merged.back().target;
    }
    comparison.changed_bases.back() += std::max(next.read_length, next.target_length);
  }
  comparison.differences = std::move(merged);
  const std::vector<Edit> candidates = std::exchange(locus.edits, {});
  const bool is_rough = std::ssize(comparison.differences) >= kChangesOfARoughWindow;
  for (const Difference& d : comparison.differences) {
    Edit& reversion = locus.edits.emplace_back(
        Edit{locus.core.begin + d.read, d.read_length,
             std::string{comparison.draft.substr(d.target, d.target_length)}});
    reversion.is_hopeless = is_rough && rescore::is_unsuggested(locus, candidates, reversion);
  }
}

Judge::Judge(Span<const Comparison> comparisons, Span<const Locus> loci) {
  float bases = 0, errors = 0;
  for (const Comparison& comparison : comparisons)
    bases += static_cast<float>(comparison.core.size());
  for (const Locus& locus : loci) {
    for (const Edit& reversion : locus.edits) {
      errors +=
          evidence_for(locus, reversion) > kClearGain && !resizes_long_homopolymer(locus, reversion)
              ? 1
              : 0;
    }
  }
  const float bases_per_error = std::max(bases, 1.0F) / std::max(errors, 1.0F);
  least_gain_ = std::max(2 * std::log(bases_per_error / kBasesPerErrorOfRoughDraft), 0.0F);
  trusts_long_homopolymers_ = bases_per_error > kBasesPerErrorOfGoodDraft;
}

std::int64_t Judge::settle(const Comparison& comparison, const DraftText& draft, Locus& locus,
                           std::vector<PolishChange>& changes) const {
  std::vector<Edit> undone;
  std::int64_t changed_bases = 0;
  std::int32_t limit = comparison.core.begin;
  for (std::size_t index = 0; index < locus.edits.size(); ++index) {
    const Edit& reversion = locus.edits[index];
    const float margin = evidence_for(locus, reversion) - least_gain_;
    const bool is_kept = margin > 0 && reversion.reads >= kLeastReads &&
                         !(trusts_long_homopolymers_ && resizes_long_homopolymer(locus, reversion));
    locus.doubts[!is_kept && reversion.inserted.empty() ? reversion.end() : reversion.position] +=
        rescore::chance_of(is_kept ? -margin : std::min(margin, 0.0F));
    if (!is_kept) {
      undone.push_back(reversion);
      continue;
    }
    const Difference& d = comparison.differences[index];
    const Edit change{comparison.core.begin + d.target, d.target_length,
                      locus.sequence.substr(reversion.position, reversion.removed)};
    changes.push_back(change_of(draft, limit, change, margin));
    limit = change.end();
    changed_bases += comparison.changed_bases[index];
  }
  locus.apply(undone);
  return changed_bases;
}

}  // namespace gbio::detail::polish
