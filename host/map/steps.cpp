#include "host/map/steps.hpp"

#include "host/runtime/message.hpp"

namespace gbio::detail::map {

void check_range(std::string_view routine, std::string_view name, std::int64_t value,
                 std::int64_t least, std::int64_t greatest) {
  if (value < least || value > greatest) {
    refuse(routine, name, " is ", value, ", but must be from ", least, " to ", greatest);
  }
}

IndexRegions check_index(std::string_view routine, const MinimizerIndex& index) {
  check_range(routine, "index.k", index.k, 1, kMaxK);
  check_range(routine, "index.directory_bits", index.directory_bits, 0, std::min(2 * index.k, 30));
  check_range(routine, "the size of index.places", index.places.size(), 0, kIndexMaxMinimizers);
  const Check check{routine};
  return {check.array("index.places", index.places),
          check.array("index.keys", index.keys, index.places.size()),
          check.array("index.directory", index.directory, (1 << index.directory_bits) + 1)};
}

void plan_check_offsets(Plan& plan, Span<const std::int64_t> offsets, std::int64_t size,
                        Span<std::int32_t> status) {
  plan.launch(check_offsets_kernel(), thread_for_each(1), {offsets.data(), size, status});
}

void check_offsets_on_cpu(Span<const std::int64_t> offsets, std::int64_t size,
                          Span<std::int32_t> status) {
  bool is_usable = true;
  for (std::int64_t read = 0; read < status.size(); ++read) {
    is_usable = is_usable && is_sound(offsets.data(), read, size);
    status[read] = is_usable ? kEntryOk : kBadEntry;
  }
}

}  // namespace gbio::detail::map
