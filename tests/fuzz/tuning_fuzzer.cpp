// Tuning records: any bytes give faults, or records that survive being written and read again.
#include "host/tuning/record.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace gbio::test {
namespace {

void check(std::string_view text) {
  for (const TuningRecord& record : detail::parse_records(text).records) {
    const detail::ParsedRecords again = detail::parse_records(detail::format_record(record));
    require(again.faults.empty() && again.records.size() == 1, "a record reads back");
    require(detail::identity_of(again.records[0]) == detail::identity_of(record) &&
                again.records[0].params == record.params,
            "a record reads back the same");
  }
}

}  // namespace
}  // namespace gbio::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string text{data, size};
  gbio::test::check(text);
  // No fuzzer would guess the checksum, and the fields are parsed only behind it.
  gbio::test::check(text + '\t' + gbio::detail::hash_of(text));
  return 0;
}
