#include "host/polish/compose.hpp"

#include <algorithm>
#include <limits>

namespace gbio::detail::polish {
namespace {

// Of the bases that both begin with, it leaves enough that each has `least`.
void drop_common_start(PolishChange& change, std::size_t least) {
  const std::size_t most = std::min(change.draft.size(), change.polished.size());
  std::size_t common = 0;
  while (common + least < most && change.draft[common] == change.polished[common]) ++common;
  change.draft.erase(0, common);
  change.polished.erase(0, common);
  change.position += static_cast<std::int64_t>(common);
}

// Makes a change as short as it can be and moves it left, as VCF has it. `before` and `after` are
// the unchanged bases on its two sides. Returns how many of the latter it has taken.
int normalise(PolishChange& change, std::string_view before, std::string_view after) {
  auto& [position, draft, polished, quality] = change;
  for (;;) {
    const std::size_t shorter = std::min(draft.size(), polished.size());
    if (shorter > (before.empty() ? 1 : 0) && draft.back() == polished.back()) {
      draft.pop_back();
      polished.pop_back();
    } else if (shorter == 0 && !before.empty()) {
      draft.insert(0, 1, before.back());
      polished.insert(0, 1, before.back());
      before.remove_suffix(1);
      --position;
    } else {
      break;
    }
  }
  drop_common_start(change, 1);
  if (!draft.empty() && !polished.empty()) return 0;
  draft += after.substr(0, 1);
  polished += after.substr(0, 1);
  return 1;
}

// One of the two sequences of a change, as it is spelt out along the middle one.
struct Spelling {
  void reach(std::string_view middle, std::int64_t to) {
    bases += middle.substr(end, to - end);
    end = to;
  }
  void replace(std::string_view middle, std::int64_t at, std::string_view old,
               std::string_view by) {
    reach(middle, at);
    bases += by;
    end += std::ssize(old);
  }

  std::int64_t end;
  std::string bases = {};
};

}  // namespace

std::vector<PolishChange> compose(std::vector<PolishChange> first, std::string_view middle,
                                  std::vector<PolishChange> second) {
  constexpr std::int64_t kNowhere = std::numeric_limits<std::int64_t>::max();
  for (auto* changes : {&first, &second}) {
    for (PolishChange& change : *changes) drop_common_start(change, 0);
  }
  // All places are in the middle sequence, which is so far ahead of the draft.
  std::int64_t shift = 0;
  auto early = first.begin(), late = second.begin();
  const auto early_place = [&] {
    return early != first.end() ? early->position + shift : kNowhere;
  };
  const auto next_place = [&] {
    return std::min(early_place(), late != second.end() ? late->position : kNowhere);
  };

  std::vector<PolishChange> composed;
  for (std::int64_t unchanged = 0; next_place() != kNowhere;) {
    const std::int64_t begin = next_place();
    PolishChange change{.position = begin - shift, .quality = std::numeric_limits<int>::max()};
    Spelling draft{begin}, result{begin};
    while (next_place() <= std::max(draft.end, result.end)) {
      if (next_place() == early_place()) {
        draft.replace(middle, early_place(), early->polished, early->draft);
        shift += std::ssize(early->polished) - std::ssize(early->draft);
        change.quality = std::min(change.quality, early++->quality);
      } else {
        result.replace(middle, late->position, late->draft, late->polished);
        change.quality = std::min(change.quality, late++->quality);
      }
    }
    std::int64_t end = std::max(draft.end, result.end);
    draft.reach(middle, end);
    result.reach(middle, end);
    if (draft.bases != result.bases) {
      change.draft = std::move(draft.bases);
      change.polished = std::move(result.bases);
      end += normalise(change, middle.substr(unchanged, begin - unchanged), middle.substr(end));
      composed.push_back(std::move(change));
    }
    unchanged = end;
  }
  return composed;
}

}  // namespace gbio::detail::polish
