/// @file
/// Searching a routine's variants for the fastest one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "gbio/routine.hpp"

namespace gbio {

namespace detail {

enum class NumberFormat { bytes, half, bfloat16, float32, float64 };

template <class T, class = void>
struct PartOfNumber {
  using Type = T;
};
template <class T>
struct PartOfNumber<T, std::void_t<decltype(std::declval<T>().imag())>> {
  using Type = std::decay_t<decltype(std::declval<T>().imag())>;
};

/// The format of `T`, or of its parts if it is complex.
template <class T>
NumberFormat number_format() {
  using Real = typename PartOfNumber<T>::Type;
  if constexpr (std::is_class_v<Real> && sizeof(Real) == 2 &&
                std::is_constructible_v<Real, float>) {
    // Told apart by their encoding of 1, so that CUDA's 16-bit types serve as well as gbio's.
    const Real one(1.0F);
    std::uint16_t bits = 0;
    std::memcpy(&bits, &one, sizeof bits);
    if (bits == 0x3C00) return NumberFormat::half;
    if (bits == 0x3F80) return NumberFormat::bfloat16;
  }
  if (std::is_same_v<Real, float>) return NumberFormat::float32;
  return std::is_same_v<Real, double> ? NumberFormat::float64 : NumberFormat::bytes;
}

}  // namespace detail

/// A floating-point result passes within `absolute + relative * abs(expected)` of the expected one.
struct TuneTolerance {
  double absolute = 0;
  double relative = 0;
};

/// Device memory that a routine writes. The tuner checks it for each variant, and puts it back.
struct TuneOutput {
  /// `count` elements. All but floating-point ones must come out bit for bit the same.
  template <class T>
  TuneOutput(T* first, std::int64_t count, const TuneTolerance& allowed = {})
      : data(first),
        bytes(count * static_cast<std::int64_t>(sizeof(T))),
        format(detail::number_format<T>()),
        tolerance(allowed) {}

  void* data;
  std::int64_t bytes;
  detail::NumberFormat format;  ///< Internal.
  TuneTolerance tolerance;
  /// Set this if a run's work depends on what the last one left here, as with a queue that it
  /// drains. The contents are then put back before every timed run too.
  bool consumed = false;
};

/// What became of one variant.
struct TuneTrial {
  Params params;
  double seconds = 0;     ///< The median time of a call, unless the variant was discarded.
  std::string discarded;  ///< The reason, or empty.
};

/// How to search.
struct TuneOptions {
  /// No variant is started after this time. The default and the current parameters are always
  /// measured.
  double budget_seconds = std::numeric_limits<double>::infinity();
  /// Timed runs of each variant that comes near the best; fewer once they add up to 25 ms.
  int repeats = 5;
  /// Evicts the operands from the L2 cache before every timed run.
  bool cold_cache = false;
  /// Lets `tune` write its record to the user cache, unless that is frozen.
  bool save = true;
  /// Called after each variant, with the numbers of those done and of all of them.
  std::function<void(const TuneTrial& trial, std::size_t done, std::size_t total)> progress;
  /// Replaces CUDA's events: returns the seconds that one run with `params` takes.
  std::function<double(const Params& params)> timer;
};

/// The outcome of a search.
struct TuneResult {
  /// The default parameters come first.
  std::vector<TuneTrial> trials;
  /// The fastest variant if it beats the default beyond noise, twice over; else the default.
  TuneTrial best;
  /// False if the budget ran out before the last variant.
  bool complete = true;
  /// Why `tune` could not write its record, which then serves this process alone.
  std::optional<std::string> save_error;
};

/// Times every variant of `routine`, and checks its results against those of the default
/// parameters. It waits for the GPU, and changes no later call.
///
/// @param outputs  All memory that the routine writes. It holds the same bytes afterwards as
///                 before, and needs twice its size in free memory meanwhile.
/// @throws InvalidArgument for a CPU context, under stream capture, or if `outputs` is empty.
TuneResult compare_variants(const Context& ctx, const Routine& routine,
                            const std::vector<TuneOutput>& outputs,
                            const TuneOptions& options = {});

/// Does `compare_variants`, and makes the best the choice of all later calls with the same key on
/// this model of GPU: in this process at once, and in later ones through the user cache.
///
/// A search records nothing if it discarded every variant, or if it is incomplete and found nothing
/// better than the default. Pass operands made for the purpose, or make sure that no other stream
/// uses them meanwhile.
TuneResult tune(const Context& ctx, const Routine& routine, const std::vector<TuneOutput>& outputs,
                const TuneOptions& options = {});

}  // namespace gbio
