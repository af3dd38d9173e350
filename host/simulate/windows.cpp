#include "host/simulate/windows.hpp"

#include <algorithm>
#include <map>

#include "host/simulate/noise.hpp"

namespace gbio::simulate {
namespace {

// A prefix, a suffix or an inner part, equally often, of at least a fifth of the window.
PoaSpan partial_span(Random& random, int length) {
  const int shortest = std::max(2, length / 5);
  const int size = shortest + static_cast<int>(random.below(length - shortest + 1));
  const int starts[] = {0, length - size, static_cast<int>(random.below(length - size + 1))};
  const int begin = starts[random.below(3)];
  return {begin, begin + size};
}

}  // namespace

SimulatedWindow make_window(const WindowModel& model, std::int64_t index) {
  Random random{model.seed, static_cast<std::uint64_t>(index)};
  SimulatedWindow made{random_bases(random, model.length),
                       io::Window{std::to_string(index).insert(0, 1, 'w')}};
  const std::string_view truth = made.truth;
  NoisyCopy backbone;
  while (backbone.bases.size() < 2) backbone = add_noise(random, truth, model.error);
  const auto on_backbone = [&](PoaSpan span) {
    return PoaSpan{static_cast<int>(backbone.offset_of(span.begin)),
                   static_cast<int>(backbone.offset_of(span.end))};
  };
  const PoaSpan whole{0, model.length};
  made.window.add(backbone.bases, std::string(backbone.bases.size(), '!'), on_backbone(whole));

  std::multimap<int, std::pair<PoaSpan, NoisyCopy>> layers;
  while (std::ssize(layers) < model.depth) {
    const PoaSpan part = random.chance(model.partial) ? partial_span(random, model.length) : whole;
    const PoaSpan span = on_backbone(part);
    NoisyCopy copy =
        add_noise(random, truth.substr(part.begin, part.end - part.begin), model.error);
    if (span.end - span.begin < 2 || copy.bases.empty()) continue;
    layers.emplace(span.begin, std::pair{span, std::move(copy)});
  }
  for (const auto& [begin, layer] : layers) {
    made.window.add(layer.second.bases, layer.second.qualities, layer.first);
  }
  return made;
}

}  // namespace gbio::simulate
