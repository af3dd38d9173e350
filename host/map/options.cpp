#include "host/map/steps.hpp"
#include "host/runtime/message.hpp"

namespace gbio {

MapOptions MapOptions::preset(std::string_view name) {
  MapOptions options;
  if (name == "map-pb" || name == "ava-pb") {
    options.sketch = {.k = 19, .w = 10, .compress_homopolymers = true};
  }
  if (name == "map-hifi") {
    options.sketch = {.k = 19, .w = 19};
    options.least_cutoff = 50;
    options.greatest_cutoff = 500;
    options.chain.max_gap = 10'000;
  } else if (name == "ava-ont" || name == "ava-pb") {
    options.sketch.w = 5;
    options.seed_spacing = 0;
    options.chain.band = options.chain.long_band = name == "ava-ont" ? 2000 : 500;
    options.chain.long_join = false;
    options.chain.min_score = 100;
    options.all_pairs = true;
  } else if (name != "map-ont" && name != "map-pb") {
    detail::refuse("MapOptions", "the preset ", name,
                   " is none of map-ont, map-hifi, map-pb, ava-ont and ava-pb");
  }
  return options;
}

namespace detail::map {

void check_options(std::string_view routine, const SketchOptions& options) {
  check_range(routine, "k", options.k, 1, kMaxK);
  check_range(routine, "w", options.w, 1, kMaxW);
}

void check_options(std::string_view routine, const ChainOptions& options) {
  check_range(routine, "max_gap", options.max_gap, 0);
  check_range(routine, "band", options.band, 0);
  check_range(routine, "long_band", options.long_band, options.band);
  check_range(routine, "min_score", options.min_score, 0);
  check_range(routine, "min_anchors", options.min_anchors, 1);
  check_range(routine, "max_skip", options.max_skip, 0);
  check_range(routine, "max_scan", options.max_scan, 0);
}

void check_options(std::string_view routine, const MapOptions& options) {
  check_options(routine, options.sketch);
  check_options(routine, options.chain);
  check_range(routine, "least_cutoff", options.least_cutoff, 0);
  check_range(routine, "greatest_cutoff", options.greatest_cutoff, 0);
  check_range(routine, "cutoff", options.cutoff, 0);
  check_range(routine, "seed_spacing", options.seed_spacing, 0);
  check_range(routine, "max_secondaries", options.max_secondaries, 0);
  check_range(routine, "device_budget", options.device_budget, 0, INT64_MAX);
  for (const auto& [name, share] : {std::pair{"frequent_share", options.frequent_share},
                                    {"mask_level", options.mask_level},
                                    {"secondary_ratio", options.secondary_ratio}}) {
    if (!(share >= 0 && share <= 1))
      refuse(routine, name, " is ", share, ", but must be from 0 to 1");
  }
  if (options.all_pairs && !options.secondaries) {
    refuse(routine, "all_pairs needs secondaries, since none of its mappings is primary");
  }
}

}  // namespace detail::map
}  // namespace gbio
