#include "host/polish/harm.hpp"

#include <algorithm>
#include <vector>

namespace gbio::detail::polish {
namespace {

// Layers begin and end a few bases off wherever the draft has an error.
constexpr std::int64_t kLeastCut = 20;
constexpr std::int64_t kEndBases = 500;

// The bases at one end of a backbone that fewer than `needed` layers reach. margin(span) is the
// distance of a layer from that end.
template <class Margin>
std::int64_t thin_end(const PoaWindow& window, std::int64_t needed, const Margin& margin) {
  std::vector<std::int64_t> margins;
  margins.reserve(window.size());
  for (std::size_t layer = 1; layer < window.size(); ++layer) {
    margins.push_back(margin(window[layer].span));
  }
  std::nth_element(margins.begin(), margins.begin() + needed - 1, margins.end());
  return margins[needed - 1];
}

}  // namespace

// It has no early exit, so that it vectorises.
std::int64_t count_other_letters(std::string_view bases) {
  std::int64_t count = 0;
  for (; !bases.empty(); bases.remove_prefix(std::min<std::size_t>(bases.size(), 240))) {
    std::uint8_t some = 0;
    for (const char base : bases.substr(0, 240)) {
      const auto is = [base](char letter) -> std::uint8_t { return base == letter ? 1 : 0; };
      some += 1 ^ is('A') ^ is('C') ^ is('G') ^ is('T');
    }
    count += some;
  }
  return count;
}

void Harm::add(const PoaWindow& window, std::string_view consensus, bool trim, std::int64_t origin,
               std::int64_t target_length) {
  const std::string_view backbone = window.front().bases;
  const std::int64_t layers = std::ssize(window) - 1;
  if (layers < 2) return;
  if (const std::int64_t letters = count_other_letters(consensus)) {
    new_letters += std::max<std::int64_t>(letters - count_other_letters(backbone), 0);
  }

  // The spans tell what trimming would cut, and the length whether it did. Even without trimming,
  // a consensus may begin where its first layer does.
  const std::int64_t length = std::ssize(backbone);
  const std::int64_t shrinkage = length - std::ssize(consensus);
  if (shrinkage < kLeastCut / 4) return;
  const std::int64_t needed = trim ? std::max<std::int64_t>(layers / 2 - 1, 1) : 1;
  const std::int64_t front = thin_end(window, needed, [](PoaSpan span) { return span.begin; });
  const std::int64_t back =
      thin_end(window, needed, [=](PoaSpan span) { return length - span.end; });
  if (front + back >= length) return;
  const auto cut = [&](std::int64_t begin, std::int64_t size) {
    if (size == 0 || 2 * shrinkage < size) return;
    const std::int64_t beyond = std::min(origin + begin, target_length - (origin + begin + size));
    const std::int64_t gap = beyond > 0 ? std::ranges::count(backbone.substr(begin, size), 'N') : 0;
    if (gap == 0 && size < kLeastCut) return;
    const bool at_end = gap == 0 && beyond <= std::min(kEndBases, target_length / 10);
    (at_end ? cut_at_ends : cut_inside) += size;
    cut_gap_bases += gap;
  };
  cut(0, front);
  cut(length - back, back);
}

void Harm::operator+=(const Harm& more) {
  cut_at_ends += more.cut_at_ends;
  cut_inside += more.cut_inside;
  cut_gap_bases += more.cut_gap_bases;
  new_letters += more.new_letters;
}

}  // namespace gbio::detail::polish
