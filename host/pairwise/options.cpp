#include "host/pairwise/options.hpp"

#include "host/runtime/message.hpp"

namespace gbio::detail::pairwise {

void check_options(std::string_view routine, const AlignOptions& options) {
  if (options.mode < AlignMode::global || options.mode > AlignMode::extend) {
    refuse(routine, "mode is ", static_cast<int>(options.mode), ", which is no AlignMode");
  }
  if (options.ties < AlignTies::parasail || options.ties > AlignTies::right) {
    refuse(routine, "ties is ", static_cast<int>(options.ties), ", which is no AlignTies");
  }
  const std::pair<const char*, int> gap_scores[] = {{"gap", options.gap},
                                                    {"extend", options.extend},
                                                    {"gap2", options.gap2.value_or(0)},
                                                    {"extend2", options.extend2.value_or(0)}};
  for (const auto& [name, score] : gap_scores) {
    if (score < INT8_MIN || score > 0) {
      refuse(routine, name, " is ", score, ", but must be from -128 to 0");
    }
  }
  if (options.gap2.has_value() != options.extend2.has_value()) {
    refuse(routine, "a second piece needs both gap2 and extend2");
  }

  const FreeEnds& free = options.free_ends;
  const bool has_free_end =
      free.query_begin || free.query_end || free.target_begin || free.target_end;
  if (has_free_end && options.mode != AlignMode::global) {
    refuse(routine, "free ends are only for global mode");
  }
  if (options.end_bonus != 0 && options.mode != AlignMode::extend) {
    refuse(routine, "an end bonus is only for extend mode");
  }
  if (options.band && *options.band < 1) {
    refuse(routine, "band is ", *options.band, ", but must be at least 1");
  }
  if (options.zdrop && *options.zdrop < 0) {
    refuse(routine, "zdrop is ", *options.zdrop, ", but must not be negative");
  }
  if ((options.band || options.zdrop) && (has_free_end || options.mode == AlignMode::local)) {
    refuse(routine, options.band ? "a band" : "a zdrop", " does not go with ",
           has_free_end ? "free ends" : "local mode");
  }
}

void check_count(std::string_view routine, std::string_view name, const SequenceBatch& batch,
                 std::int64_t count) {
  if (batch.size() != count && batch.size() != 1) {
    refuse(routine, name, " has ", batch.size(), " sequences, but must have 1 or ", count);
  }
}

Rules rules_of(const AlignOptions& options) {
  const int open = options.gap;
  const int extend = std::max(options.gap, options.extend);
  Rules rules{.mode = options.mode,
              .free = options.free_ends,
              .ties = options.ties,
              .pieces = 1,
              .open = {open, open},
              .extend = {extend, extend},
              .band = std::min(options.band.value_or(kNoBand), kNoBand),
              .zdrop = options.zdrop.value_or(kNoZdrop),
              .end_bonus = options.end_bonus};
  if (open < extend && options.gap2 && open > *options.gap2 && extend < *options.extend2) {
    rules.pieces = 2;
    rules.open[1] = *options.gap2;
    rules.extend[1] = *options.extend2;
  }
  if (rules.local()) rules.free = {.query_begin = true, .target_begin = true};
  return rules;
}

}  // namespace gbio::detail::pairwise
