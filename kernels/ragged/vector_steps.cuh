// What the kernels for vectors share.
#pragma once

#include "kernels/common/pack.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/ragged/problem.hpp"

namespace gbio::detail::ragged {

// Gives every lane of a team the fold of all of them.
template <class Fold>
GBIO_DEVICE void merge_team(Fold& fold, int lanes) {
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    auto words = bit_cast<Pack<std::uint32_t, sizeof(Fold) / 4>>(fold);
#pragma unroll
    for (std::uint32_t& word : words.items) word = warp::from_xor(word, distance);
    fold.merge(bit_cast<Fold>(words));
  }
}

// For the whole warp.
template <class Fold>
GBIO_DEVICE Fold merge_parts(const Fold* parts, std::int64_t count) {
  Fold fold{};
#pragma unroll 4
  for (std::int64_t part = warp::lane(); part < count; part += warp::kLanes)
    fold.merge(Fold{parts[part]});
  merge_team(fold, warp::kLanes);
  return fold;
}

// Turns x into the new c. The usual routines get loops of their own, without a branch for each
// element.
template <class T, int kCount>
GBIO_DEVICE void map_pack(blas::MapOp op, Wide<T> alpha, Wide<T> beta, Pack<T, kCount>& x,
                          const Pack<T, kCount>& y) {
  const auto for_all = [&](blas::MapOp known) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) x[i] = mapped(known, alpha, beta, x[i], y[i]);
  };
  if (op == blas::MapOp::axpy) {
    for_all(blas::MapOp::axpy);
  } else if (op == blas::MapOp::scal) {
    for_all(blas::MapOp::scal);
  } else if (blas::is_combination(op)) {
    for_all(op);
  }
}

}  // namespace gbio::detail::ragged
