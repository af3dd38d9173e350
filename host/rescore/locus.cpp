#include "host/rescore/locus.hpp"

#include <algorithm>
#include <numeric>

namespace gbio::detail::rescore {

Interval repeat_around(std::string_view sequence, const Edit& edit) {
  const auto length = static_cast<std::int32_t>(sequence.size());
  Interval repeat{edit.position, edit.end()};
  if (edit.removed == 0 || edit.inserted.empty()) {
    const std::string_view unit =
        edit.removed == 0 ? edit.inserted : sequence.substr(edit.position, edit.removed);
    const auto period = static_cast<std::int32_t>(unit.size());
    for (int i = 0; repeat.end < length && sequence[repeat.end] == unit[i % period]; ++i) {
      ++repeat.end;
    }
    for (int i = 0; repeat.begin > 0 && sequence[repeat.begin - 1] == unit[period - 1 - i % period];
         ++i) {
      --repeat.begin;
    }
  }
  while (repeat.begin > 1 && sequence[repeat.begin - 2] == sequence[repeat.begin - 1])
    --repeat.begin;
  while (repeat.end + 1 < length && sequence[repeat.end + 1] == sequence[repeat.end]) ++repeat.end;
  return repeat;
}

void shift_left(std::string_view sequence, std::int32_t limit, Edit& edit) {
  std::string& inserted = edit.inserted;
  if (inserted.empty()) {
    while (edit.position > limit && sequence[edit.position - 1] == sequence[edit.end() - 1]) {
      --edit.position;
    }
  } else if (edit.removed == 0) {
    for (; edit.position > limit && sequence[edit.position - 1] == inserted.back();
         --edit.position) {
      std::rotate(inserted.begin(), inserted.end() - 1, inserted.end());
    }
  }
}

std::vector<std::int32_t> Locus::depths() const {
  std::vector<std::int32_t> depths(sequence.size() + 1);
  for (const Layer& layer : layers) {
    ++depths[layer.begin];
    --depths[layer.end];
  }
  std::partial_sum(depths.begin(), depths.end(), depths.begin());
  return depths;
}

void Locus::apply(Span<const Edit> accepted) {
  for (std::int64_t index = accepted.size() - 1; index >= 0; --index) {
    const Edit& edit = accepted[index];
    const auto move = [&](std::int32_t& position) {
      if (position > edit.position) position = std::max(position, edit.end()) + edit.growth();
    };
    for (Layer& layer : layers) {
      move(layer.begin);
      move(layer.end);
    }
    core.end += edit.growth();
    sequence.replace(edit.position, edit.removed, edit.inserted);
    if (doubts.empty()) continue;
    const auto place = doubts.begin() + edit.position;
    const float doubt = *place;
    doubts.insert(doubts.erase(place, place + edit.removed), edit.inserted.size(), doubt);
  }
}

}  // namespace gbio::detail::rescore
