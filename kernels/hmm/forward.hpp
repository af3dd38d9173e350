// The forward algorithm of the pair HMM, for both back ends. `Real` and `Int` are scalars for
// a thread of a GPU, and on the CPU vectors with a lane for each pair.
//
// It uses only single-precision sums, products and one quotient, in a fixed order and never fused,
// so every IEEE processor gives the same bits.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "gbio/pair_hmm.hpp"

#ifdef __CUDA_ARCH__
#define GBIO_HMM_UNROLL _Pragma("unroll")
#else
#define GBIO_HMM_UNROLL
#endif

namespace gbio::detail::hmm {

struct Args {
  HmmInput input;
  Span<float> log_likelihoods;
  Span<std::int32_t> statuses;
};

// Null in a build without CUDA.
Kernel<Args> forward_kernel();

constexpr float kImpossible = -std::numeric_limits<float>::infinity();

// What a column of the matrix knows of the read base that it has just consumed.
template <class Real, class Int>
struct Column {
  Int base;              // -1 for a column outside the read.
  Real error_weight;     // Of that base.
  Real deletion_weight;  // Of a deletion after it.
};

// A haplotype base with its rates.
template <class Real, class Int>
struct Row {
  Int base;
  Real mismatch, deletion, repetition, insertion;
};

// A pair whose lengths differ by less than the band. Cell k of row i has consumed i + lowest() + k
// read bases.
struct Pair {
  Span<const char> read;
  const char* qualities;  // May be null.
  Span<const char> haplotype;
  const HmmRates* rates;
  const HmmModel* model;

  GBIO_HOST_DEVICE int rows() const { return static_cast<int>(haplotype.size()); }
  GBIO_HOST_DEVICE int excess() const { return static_cast<int>(read.size()) - rows(); }
  GBIO_HOST_DEVICE int lowest() const { return (excess() - kHmmDiagonals + 2) >> 1; }
  GBIO_HOST_DEVICE float deletion_extension() const { return model->deletion_extension; }
  GBIO_HOST_DEVICE float insertion_extension() const { return model->insertion_extension; }

  GBIO_HOST_DEVICE Row<float, int> row(int index) const {
    const HmmRates own = rates[index];
    return {static_cast<unsigned char>(haplotype[index]), own.mismatch, own.deletion,
            own.repetition, own.insertion};
  }

  // That of the cells whose i + k is `place`.
  GBIO_HOST_DEVICE Column<float, int> column(int place) const {
    const int consumed = place + lowest();
    const int length = static_cast<int>(read.size());
    if (consumed < 1 || consumed > length) return {-1, 0, consumed == 0 ? 1.0F : 0.0F};
    const int base = static_cast<unsigned char>(read[consumed - 1]);
    if (qualities == nullptr) return {base, 1, 1};
    const int own = quality(consumed - 1);
    const int next = consumed < length ? quality(consumed) : own;
    return {base, model->error_weights[own], model->deletion_weights[next < own ? next : own]};
  }

  GBIO_HOST_DEVICE int quality(int index) const {
    const int phred = static_cast<unsigned char>(qualities[index]) - '!';
    return phred < 0 ? 0 : phred < kHmmQualities ? phred : kHmmQualities - 1;
  }
};

template <class Int, class Real>
GBIO_HOST_DEVICE Int exponent_of(Real value) {
  return (std::bit_cast<Int>(value) >> 23 & 0xFF) - 127;
}

template <class Real, class Int>
GBIO_HOST_DEVICE Real power_of_two(Int exponent) {
  return std::bit_cast<Real>((exponent + 127) << 23);
}

// ln(value * 2^exponent). The C library's logarithm and CUDA's differ in their last bits.
GBIO_HOST_DEVICE inline float logarithm(float value, int exponent) {
  if (!(value >= std::numeric_limits<float>::min())) return kImpossible;
  const auto mantissa =
      std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) & 0x7FFFFF) | 0x3F800000);
  const float z = (mantissa - 1) / (mantissa + 1), zz = z * z;
  const float atanh = z * (1 + zz * (1.0F / 3 + zz * (1.0F / 5 + zz * (1.0F / 7 + zz / 9))));
  return 2 * atanh + static_cast<float>(exponent + exponent_of<int>(value)) * 0.69314718F;
}

// One row of the band: the three states of the cells that have consumed so many haplotype bases.
// `Pairs` has the functions of Pair, with the same types as the band.
template <class Real, class Int, class Pairs>
class Band {
 public:
  GBIO_HOST_DEVICE explicit Band(const Pairs& pairs)
      : pairs_(pairs),
        deletion_extension_(pairs.deletion_extension()),
        insertion_extension_(pairs.insertion_extension()),
        // Insertions before the first base are like those after it.
        last_(pairs.row(0)) {
    const Int first_cell = -pairs.lowest();
    GBIO_HMM_UNROLL
    for (int k = 0; k < kHmmDiagonals; ++k) {
      columns_[k] = pairs.column(k);
      matched_[k] = first_cell == k ? power_of_two<Real>(-exponent_) : Real{};
      deleted_[k] = Real{};
    }
    insert();
  }

  // Consumes the haplotype base that follows `rows` others.
  GBIO_HOST_DEVICE void advance(int rows) {
    constexpr int kRowsBetweenRescaling = 4;
    match_or_delete(pairs_.row(rows), pairs_.column(rows + kHmmDiagonals));
    insert();
    if (rows % kRowsBetweenRescaling == kRowsBetweenRescaling - 1) rescale();
  }

  // After the last row, this times 2^exponent() is the likelihood: that of the cell that has
  // consumed the whole read, and inserts no more.
  GBIO_HOST_DEVICE Real corner() const {
    const Int last_cell = pairs_.excess() - pairs_.lowest();
    Real likelihood{};
    // A computed index would move the arrays out of the registers.
    GBIO_HMM_UNROLL
    for (int k = 0; k < kHmmDiagonals; ++k) {
      likelihood = last_cell == k ? settled(k) + deleted_[k] : likelihood;
    }
    return likelihood;
  }
  GBIO_HOST_DEVICE Int exponent() const { return exponent_; }

 private:
  static constexpr int kHeadroom = 80;
  static constexpr int kLargestShift = 127;

  GBIO_HOST_DEVICE void match_or_delete(const Row<Real, Int>& row,
                                        const Column<Real, Int>& entering) {
    const Real extension = row.deletion > deletion_extension_ ? row.deletion : deletion_extension_;
    const Real right = 1 - row.mismatch, wrong = row.mismatch * (1.0F / 3);
    Real diagonal = settled(0);
    GBIO_HMM_UNROLL
    for (int k = 0; k < kHmmDiagonals; ++k) {
      const bool is_last = k == kHmmDiagonals - 1;
      const Column<Real, Int> column = columns_[k] = is_last ? entering : columns_[k + 1];
      const Real above = is_last ? Real{} : settled(k + 1);
      const Real above_deleted = is_last ? Real{} : deleted_[k + 1];
      const Real emission = column.base == row.base ? right : wrong * column.error_weight;
      matched_[k] = emission * (diagonal * (1 - row.deletion) + deleted_[k] * (1 - extension));
      deleted_[k] = above * (row.deletion * column.deletion_weight) + above_deleted * extension;
      diagonal = above;
    }
    last_ = row;
  }

  // Completes a row with the read bases that are inserted after its base.
  GBIO_HOST_DEVICE void insert() {
    const Real other = last_.insertion * (1.0F / 3);
    const Real extend_same = insertion_extension_ * 0.5F;
    const Real extend_other = extend_same * (1.0F / 3);
    inserted_[0] = Real{};
    GBIO_HMM_UNROLL
    for (int k = 1; k < kHmmDiagonals; ++k) {
      const auto is_same = columns_[k].base == last_.base;
      inserted_[k] =
          columns_[k].error_weight * (matched_[k - 1] * (is_same ? last_.repetition : other) +
                                      inserted_[k - 1] * (is_same ? extend_same : extend_other));
    }
  }

  // Brings the row's sum back near 2^kHeadroom. A power of two changes no digit.
  GBIO_HOST_DEVICE void rescale() {
    Real sum{};
    GBIO_HMM_UNROLL
    for (int k = 0; k < kHmmDiagonals; ++k) sum += matched_[k] + inserted_[k] + deleted_[k];
    const Int wanted = kHeadroom - exponent_of<Int>(sum);
    const Int shift = wanted < kLargestShift ? wanted : Int{} + kLargestShift;
    const Real factor = power_of_two<Real>(shift);
    exponent_ -= shift;
    GBIO_HMM_UNROLL
    for (int k = 0; k < kHmmDiagonals; ++k) {
      matched_[k] *= factor;
      inserted_[k] *= factor;
      deleted_[k] *= factor;
    }
  }

  // The paths to a cell that have not deleted the row's base, and insert nothing more after it.
  GBIO_HOST_DEVICE Real settled(int k) const {
    return matched_[k] * (1 - (last_.insertion + last_.repetition)) +
           inserted_[k] * (1 - insertion_extension_);
  }

  const Pairs& pairs_;
  Real deletion_extension_, insertion_extension_;
  Row<Real, Int> last_;  // The base that was consumed last.
  Int exponent_ = Int{} - kHeadroom;
  Column<Real, Int> columns_[kHmmDiagonals];
  Real matched_[kHmmDiagonals], inserted_[kHmmDiagonals], deleted_[kHmmDiagonals];
};

GBIO_HOST_DEVICE inline bool is_valid(const HmmInput& input, const HmmPair& pair) {
  if (!input.reads.holds(pair.read) || !input.haplotypes.holds(pair.haplotype)) return false;
  const std::int64_t length = input.haplotypes.ranges[pair.haplotype].length;
  return pair.model >= 0 && pair.model < input.models.size() && length > 0 &&
         length <= kHmmMaxLength && input.reads.ranges[pair.read].length <= kHmmMaxLength;
}

// Writes the status of an entry. If that leaves a likelihood to compute, it sets `pair` and returns
// true.
GBIO_HOST_DEVICE inline bool admit(const Args& args, std::int64_t index, Pair& pair) {
  const HmmInput& input = args.input;
  const HmmPair entry = input.pairs[index];
  if (!is_valid(input, entry)) {
    args.statuses[index] = kBadEntry;
    return false;
  }
  const std::int64_t read_offset = input.reads.ranges[entry.read].offset;
  pair = {input.reads[entry.read],
          input.qualities.empty() ? nullptr : input.qualities.data() + read_offset,
          input.haplotypes[entry.haplotype],
          input.rates.data() + input.haplotypes.ranges[entry.haplotype].offset,
          &input.models[entry.model]};
  const bool is_in_band = pair.excess() > -kHmmDiagonals && pair.excess() < kHmmDiagonals;
  args.statuses[index] = is_in_band ? kEntryOk : kHmmOutsideBand;
  if (!is_in_band) args.log_likelihoods[index] = kImpossible;
  return is_in_band;
}

}  // namespace gbio::detail::hmm
