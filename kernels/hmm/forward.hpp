// The forward algorithm of the pair HMM, for one pair on one thread of either back end.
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
struct Column {
  int base = -1;              // None, for a column outside the read.
  float error_weight = 0;     // Of that base.
  float deletion_weight = 0;  // Of a deletion after it.
};

struct Read {
  Span<const char> bases;
  const char* qualities;  // May be null.
  const HmmModel& model;

  GBIO_HOST_DEVICE int quality(int index) const {
    const int phred = static_cast<unsigned char>(qualities[index]) - '!';
    return phred < 0 ? 0 : phred < kHmmQualities ? phred : kHmmQualities - 1;
  }

  // The column after `consumed` bases.
  GBIO_HOST_DEVICE Column column(int consumed) const {
    const int length = static_cast<int>(bases.size());
    if (consumed < 1 || consumed > length) return {.deletion_weight = consumed == 0 ? 1.0F : 0.0F};
    const int base = static_cast<unsigned char>(bases[consumed - 1]);
    if (qualities == nullptr) return {base, 1, 1};
    const int own = quality(consumed - 1);
    const int next = consumed < length ? quality(consumed) : own;
    return {base, model.error_weights[own], model.deletion_weights[next < own ? next : own]};
  }
};

GBIO_HOST_DEVICE inline int exponent_of(float value) {
  return static_cast<int>(std::bit_cast<std::uint32_t>(value) >> 23 & 0xFF) - 127;
}

GBIO_HOST_DEVICE inline float power_of_two(int exponent) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(exponent + 127) << 23);
}

// ln(value * 2^exponent). The C library's logarithm and CUDA's differ in their last bits.
GBIO_HOST_DEVICE inline float logarithm(float value, int exponent) {
  if (!(value >= std::numeric_limits<float>::min())) return kImpossible;
  const auto mantissa =
      std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) & 0x7FFFFF) | 0x3F800000);
  const float z = (mantissa - 1) / (mantissa + 1), zz = z * z;
  const float atanh = z * (1 + zz * (1.0F / 3 + zz * (1.0F / 5 + zz * (1.0F / 7 + zz / 9))));
  return 2 * atanh + static_cast<float>(exponent + exponent_of(value)) * 0.69314718F;
}

// One row of the band: the three states of the cells that have consumed so many haplotype bases.
// Cell k of row i has consumed i + lowest + k read bases.
class Band {
 public:
  GBIO_HOST_DEVICE Band(const Read& read, int lowest) : read_(read), lowest_(lowest) {
    GBIO_HMM_UNROLL
    for (int k = 0; k < kHmmDiagonals; ++k) {
      columns_[k] = read.column(lowest + k);
      matched_[k] = lowest + k == 0 ? power_of_two(kHeadroom) : 0;
      deleted_[k] = 0;
    }
  }

  // Consumes one haplotype base. `before` has the rates of the base before it.
  GBIO_HOST_DEVICE void match_or_delete(int base, const HmmRates& rates, const HmmRates& before) {
    const HmmModel& model = read_.model;
    const float extension =
        rates.deletion > model.deletion_extension ? rates.deletion : model.deletion_extension;
    const float right = 1 - rates.mismatch, wrong = rates.mismatch * (1.0F / 3);
    ++row_;
    const Column entering = read_.column(row_ + lowest_ + kHmmDiagonals - 1);
    float diagonal = settled(0, before);
    GBIO_HMM_UNROLL
    for (int k = 0; k < kHmmDiagonals; ++k) {
      const bool is_last = k == kHmmDiagonals - 1;
      const Column column = columns_[k] = is_last ? entering : columns_[k + 1];
      const float above = is_last ? 0 : settled(k + 1, before);
      const float above_deleted = is_last ? 0 : deleted_[k + 1];
      const float emission = column.base == base ? right : wrong * column.error_weight;
      matched_[k] = emission * (diagonal * (1 - rates.deletion) + deleted_[k] * (1 - extension));
      deleted_[k] = above * (rates.deletion * column.deletion_weight) + above_deleted * extension;
      diagonal = above;
    }
  }

  // Completes a row with the read bases that are inserted after `base`.
  GBIO_HOST_DEVICE void insert(int base, const HmmRates& rates) {
    const float other = rates.insertion * (1.0F / 3);
    const float extend_same = read_.model.insertion_extension * 0.5F;
    const float extend_other = extend_same * (1.0F / 3);
    inserted_[0] = 0;
    GBIO_HMM_UNROLL
    for (int k = 1; k < kHmmDiagonals; ++k) {
      const bool is_same = columns_[k].base == base;
      inserted_[k] =
          columns_[k].error_weight * (matched_[k - 1] * (is_same ? rates.repetition : other) +
                                      inserted_[k - 1] * (is_same ? extend_same : extend_other));
    }
  }

  // Brings the row's sum back near 2^kHeadroom. A power of two changes no digit.
  GBIO_HOST_DEVICE void rescale() {
    float sum = 0;
    GBIO_HMM_UNROLL
    for (int k = 0; k < kHmmDiagonals; ++k) sum += matched_[k] + inserted_[k] + deleted_[k];
    const int wanted = kHeadroom - exponent_of(sum);
    const int shift = wanted < kLargestShift ? wanted : kLargestShift;
    const float factor = power_of_two(shift);
    exponent_ -= shift;
    GBIO_HMM_UNROLL
    for (int k = 0; k < kHmmDiagonals; ++k) {
      matched_[k] *= factor;
      inserted_[k] *= factor;
      deleted_[k] *= factor;
    }
  }

  // Of the cell of this row that has consumed the whole read, and inserts no more.
  GBIO_HOST_DEVICE float log_likelihood(const HmmRates& last) const {
    const int corner = static_cast<int>(read_.bases.size()) - row_ - lowest_;
    float likelihood = 0;
    // A computed index would move the arrays out of the registers.
    GBIO_HMM_UNROLL
    for (int k = 0; k < kHmmDiagonals; ++k) {
      likelihood = k == corner ? settled(k, last) + deleted_[k] : likelihood;
    }
    return logarithm(likelihood, exponent_);
  }

 private:
  static constexpr int kHeadroom = 80;
  static constexpr int kLargestShift = 127;

  // The paths to a cell that have not deleted the row's base, and insert nothing more after it.
  GBIO_HOST_DEVICE float settled(int k, const HmmRates& rates) const {
    return matched_[k] * (1 - (rates.insertion + rates.repetition)) +
           inserted_[k] * (1 - read_.model.insertion_extension);
  }

  const Read& read_;
  int lowest_;
  int row_ = 0;
  int exponent_ = -kHeadroom;
  Column columns_[kHmmDiagonals];
  float matched_[kHmmDiagonals], inserted_[kHmmDiagonals], deleted_[kHmmDiagonals];
};

GBIO_HOST_DEVICE inline float forward(const Read& read, Span<const char> haplotype,
                                      const HmmRates* rates) {
  constexpr int kRowsBetweenRescaling = 4;
  const auto excess = static_cast<int>(read.bases.size() - haplotype.size());
  Band band{read, (excess - kHmmDiagonals + 2) >> 1};
  // Insertions before the first base are like those after it.
  HmmRates before = rates[0];
  band.insert(static_cast<unsigned char>(haplotype[0]), before);
  for (int row = 0; row < haplotype.size(); ++row) {
    const int base = static_cast<unsigned char>(haplotype[row]);
    const HmmRates here = rates[row];
    band.match_or_delete(base, here, before);
    band.insert(base, here);
    if (row % kRowsBetweenRescaling == kRowsBetweenRescaling - 1) band.rescale();
    before = here;
  }
  return band.log_likelihood(before);
}

GBIO_HOST_DEVICE inline bool is_valid(const HmmInput& input, const HmmPair& pair) {
  if (!input.reads.holds(pair.read) || !input.haplotypes.holds(pair.haplotype)) return false;
  const std::int64_t length = input.haplotypes.ranges[pair.haplotype].length;
  return pair.model >= 0 && pair.model < input.models.size() && length > 0 &&
         length <= kHmmMaxLength && input.reads.ranges[pair.read].length <= kHmmMaxLength;
}

// Writes the pair's likelihood unless it is a bad entry, and returns its status.
GBIO_HOST_DEVICE inline std::int32_t score_pair(const Args& args, std::int64_t index) {
  const HmmInput& input = args.input;
  const HmmPair pair = input.pairs[index];
  if (!is_valid(input, pair)) return kBadEntry;
  const TextRange read = input.reads.ranges[pair.read];
  const TextRange haplotype = input.haplotypes.ranges[pair.haplotype];
  const std::int64_t excess = read.length - haplotype.length;
  if (excess <= -kHmmDiagonals || excess >= kHmmDiagonals) {
    args.log_likelihoods[index] = kImpossible;
    return kHmmOutsideBand;
  }
  const char* qualities = input.qualities.empty() ? nullptr : input.qualities.data() + read.offset;
  args.log_likelihoods[index] =
      forward({input.reads[pair.read], qualities, input.models[pair.model]},
              input.haplotypes[pair.haplotype], input.rates.data() + haplotype.offset);
  return kEntryOk;
}

}  // namespace gbio::detail::hmm
