/// @file
/// How a routine reports on each entry of a batch.
///
/// What the host can see is checked before a call, and refused with an exception. What only the
/// kernel can know goes into one `std::int32_t` for each entry, with the signs of LAPACK's `info`:
/// zero is success, a negative value blames the entry's arguments, and a positive value is an
/// outcome that the routine defines. One entry's status never affects another entry.
#pragma once

#include <cstdint>

namespace gbio {

/// The entry's results are complete.
constexpr std::int32_t kEntryOk = 0;

/// The entry's sizes, offsets or pointers are invalid, and none of its results were written.
constexpr std::int32_t kBadEntry = -1;

}  // namespace gbio
